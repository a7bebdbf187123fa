#include "sim/replay/balance.h"

#include "base/hash.h"
#include "base/memory.h"

typedef struct sh_rank_share {
    sh_phases own;
    size_t phase;
    bool has_begun;   /* the phase */
    sh_sim_task task; /* the inner source's last */
} rank_share;

static void add(sh_phases *phases, size_t phase, double amount) {
    phases->amounts = sh_grow(phases->amounts, &phases->capacity, phase + 1, sizeof amount);
    while (phases->count <= phase) phases->amounts[phases->count++] = 0;
    phases->amounts[phase] += amount;
}

static bool is_work(const sh_sim_task *task) { return task->type == SH_TASK_COMPUTE && !task->reduces; }

static bool is_call(const sh_sim_task *task) {
    return task->type == SH_TASK_SEND || task->type == SH_TASK_RECEIVE || task->type == SH_TASK_EXCHANGE ||
           task->type == SH_TASK_COLLECTIVE;
}

static shoal_status compare_calls(sh_balance *balance) {
    sh_task_source *inner = balance->inner;
    uint64_t first = 0;
    balance->in_step = true;
    for (int rank = 0; rank < inner->ranks && balance->in_step; rank++) {
        uint64_t hash = 0;
        for (sh_sim_task task = {0}; task.type != SH_TASK_END;) {
            SH_TRY(inner->next(inner, rank, &task));
            if (is_call(&task)) hash = sh_hash_number(task.type, hash);
        }
        if (rank == 0) first = hash;
        balance->in_step = hash == first;
    }
    return inner->rewind(inner);
}

static bool ends_phase(const sh_balance *balance, const sh_sim_task *task) {
    const sh_task_source *source = balance->inner;
    if (balance->in_step) return is_call(task);
    return task->type == SH_TASK_COLLECTIVE && (task->members ? task->members : source->members) == source->ranks;
}

static shoal_status weigh(sh_balance *balance, int rank) {
    sh_task_source *inner = balance->inner;
    sh_sim_task task = {0};
    for (size_t phase = 0; task.type != SH_TASK_END; phase += ends_phase(balance, &task)) {
        SH_TRY(inner->next(inner, rank, &task));
        double amount = is_work(&task) ? task.amount : 0;
        add(&balance->shares[rank].own, phase, amount);
        add(&balance->means, phase, amount / inner->ranks);
    }
    return SHOAL_OK;
}

/* A rank that has no work in a phase gets its share at the start. */
static shoal_status next_task(sh_task_source *source, int rank, sh_sim_task *task) {
    sh_balance *balance = SH_CONTAINER_OF(source, sh_balance, source);
    rank_share *share = &balance->shares[rank];
    double own = share->own.amounts[share->phase], mean = balance->means.amounts[share->phase];
    bool is_idle = !share->has_begun && own == 0 && mean > 0;
    share->has_begun = true;
    if (is_idle) {
        *task = (sh_sim_task){.type = SH_TASK_COMPUTE, .name = "compute", .line = task->line, .amount = mean};
        return SHOAL_OK;
    }
    SH_TRY(balance->inner->next(balance->inner, rank, &share->task));
    *task = share->task;
    if (is_work(task) && own > 0) task->amount *= mean / own;
    if (ends_phase(balance, task)) {
        share->phase++;
        share->has_begun = false;
    }
    return SHOAL_OK;
}

static const char *file_of(const sh_task_source *source, int rank) {
    const sh_task_source *inner = SH_CONTAINER_OF(source, const sh_balance, source)->inner;
    return inner->file_of(inner, rank);
}

shoal_status sh_balance_init(sh_balance *balance, sh_task_source *inner) {
    *balance = (sh_balance){*inner, inner, .shares = sh_allocate_zeroed((size_t)inner->ranks, sizeof(rank_share))};
    balance->source.next = next_task;
    balance->source.rewind = NULL;
    balance->source.file_of = file_of;
    SH_TRY(compare_calls(balance));
    for (int rank = 0; rank < inner->ranks; rank++) SH_TRY(weigh(balance, rank));
    return inner->rewind(inner);
}

void sh_balance_destroy(sh_balance *balance) {
    for (int rank = 0; rank < balance->source.ranks; rank++) free(balance->shares[rank].own.amounts);
    free(balance->shares);
    free(balance->means.amounts);
}
