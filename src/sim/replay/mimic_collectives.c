/* Runs the plans that Shoal selects for recorded collectives. As in the core, each member of a group runs its
 * collectives one at a time, and those of different groups side by side. */
#include "sim/replay/boards.h"
#include "sim/replay/mimic.h"

#include "base/memory.h"
#include "plan/steps.h"

#include <string.h>

/* What each member tells the others when a group gets its boards. */
enum { BOARD_OFFER_BYTES = 24 };

typedef struct operation {
    sh_link link;
    sh_goal *goal; /* null for one that the program did not call */
    size_t bytes;  /* of this, with its arrays */
    bool scattered;
    sh_team team;
    sh_collective shape;
    size_t arrays[];
} operation;

typedef struct runner {
    sh_plan plan;
    sh_goal legs;
    size_t next;
    sh_steps steps;
} runner;

/* A member's place in a group. */
typedef struct sh_seat {
    struct sh_gathering *gathering;
    int position;
    sh_link operations;
    sh_link busy;   /* among its rank's, while it has operations */
    runner *runner; /* of the first */
} seat;

typedef struct sh_gathering {
    const sh_recorded_group *group;
    sh_circle circle;
    seat seats[];
} gathering;

static gathering *gathering_of(sh_world *world, const sh_recorded_group *group) {
    sh_mimicry *all = world->mimicry;
    all->gatherings = sh_grow(all->gatherings, &all->gathering_capacity, (size_t)group->index + 1, sizeof(void *));
    while (all->gathering_count <= group->index) all->gatherings[all->gathering_count++] = NULL;
    if (all->gatherings[group->index]) return all->gatherings[group->index];
    gathering *fresh = sh_allocate(sizeof *fresh + (size_t)group->size * sizeof(seat));
    fresh->group = group;
    sh_circle_init(&fresh->circle, world, group->size, group);
    for (int position = 0; position < group->size; position++) {
        fresh->seats[position] = (seat){.gathering = fresh, .position = position};
        sh_list_init(&fresh->seats[position].operations);
    }
    return all->gatherings[group->index] = fresh;
}

void sh_gatherings_destroy(sh_mimicry *mimicry) {
    for (size_t i = 0; i < mimicry->gathering_count; i++) {
        if (mimicry->gatherings[i]) sh_circle_destroy(&mimicry->gatherings[i]->circle);
        free(mimicry->gatherings[i]);
    }
    free(mimicry->gatherings);
}

static int rank_of(const seat *seat) { return sh_recorded_member(seat->gathering->group, seat->position); }
static operation *first_of(const seat *seat) { return SH_CONTAINER_OF(seat->operations.next, operation, link); }
static sh_board *board_of(const seat *seat, int position) { return &seat->gathering->circle.boards[position]; }

/* Copies the array to `to` plus `*offset`, unless that is null, and counts its room. */
static const void *keep(char *to, size_t *offset, const void *array, int count, size_t item_bytes) {
    if (!array || count == 0) return array;
    size_t bytes = (size_t)count * item_bytes, at = *offset;
    *offset += sh_round_up(bytes, sizeof(size_t));
    return to ? memcpy(to + at, array, bytes) : array;
}

static size_t keep_arrays(sh_collective *shape, char *to) {
    size_t bytes = 0;
    shape->input_bytes = keep(to, &bytes, shape->input_bytes, sh_collective_input_blocks(shape), sizeof(size_t));
    shape->output_bytes = keep(to, &bytes, shape->output_bytes, sh_collective_output_blocks(shape), sizeof(size_t));
    shape->all_bytes = keep(to, &bytes, shape->all_bytes, sh_places(shape), sizeof(size_t));
    shape->order = keep(to, &bytes, shape->order, sh_places(shape), sizeof(int));
    shape->sources = keep(to, &bytes, shape->sources, shape->source_count, sizeof(int));
    shape->destinations = keep(to, &bytes, shape->destinations, shape->destination_count, sizeof(int));
    return bytes;
}

static operation *enqueue(sh_world *world, seat *seat, sh_collective shape, bool on_boards) {
    size_t bytes = sizeof(operation) + keep_arrays(&shape, NULL);
    operation *fresh = sh_pool_take(&world->pool, bytes);
    keep_arrays(&shape, (char *)fresh->arrays);
    *fresh = (operation){.bytes = bytes, .team = seat->gathering->circle.team, .shape = shape};
    fresh->team.rank = seat->position;
    fresh->team.reproducible = shape.team->reproducible;
    if (!on_boards) fresh->team.board_bytes = fresh->team.board_rounds = 0;
    fresh->shape.team = &fresh->team;
    sh_mimic *mimic = sh_mimic_at(world, rank_of(seat));
    if (sh_list_is_empty(&seat->operations)) sh_list_append(&mimic->seats, &seat->busy);
    sh_list_append(&seat->operations, &fresh->link);
    mimic->open++;
    return fresh;
}

void sh_mimic_collect(sh_world *world, sh_mimic *mimic, const sh_event *event, sh_goal *goal) {
    gathering *gathering = gathering_of(world, event->group);
    seat *seat = goal->seat = mimic->starting = &gathering->seats[event->position];
    sh_collective offers = {event->shape->team, SH_ALLGATHER, .bytes = BOARD_OFFER_BYTES, .element_bytes = 1};
    if (event->settles && gathering->circle.boards) enqueue(world, seat, offers, false);
    operation *operation = enqueue(world, seat, *event->shape, event->settled);
    operation->goal = goal;
    operation->scattered = event->scattered;
    goal->open++;
}

static void begin(sh_world *world, seat *seat) {
    const sh_collective *shape = &first_of(seat)->shape;
    runner *runner = seat->runner = sh_pool_take(&world->pool, sizeof *runner);
    runner->legs = (sh_goal){0};
    runner->next = runner->steps.count = 0;
    sh_plan_start(&runner->plan, shape, sh_plan_select(shape));
    if (shape->team->board_bytes) sh_board_begin_plan(board_of(seat, seat->position));
}

static void end(sh_world *world, seat *seat) {
    operation *operation = first_of(seat);
    sh_list_remove(&operation->link);
    if (sh_list_is_empty(&seat->operations)) sh_list_remove(&seat->busy);
    sh_mimic_at(world, rank_of(seat))->open--;
    if (operation->goal) sh_goal_advance(world, operation->goal, rank_of(seat));
    sh_pool_give(&world->pool, operation, operation->bytes);
    sh_pool_give(&world->pool, seat->runner, sizeof(runner));
    seat->runner = NULL;
}

static bool is_foreign(const seat *seat, sh_region region) {
    return region.buffer == SH_SLOT && region.block != seat->position;
}

static bool can_read(const seat *seat, sh_region region, uint32_t round) {
    return !is_foreign(seat, region) ||
           sh_board_await(board_of(seat, seat->position), board_of(seat, region.block), round);
}

/* A chunk costs its share of the whole block, since it is the block that fits a cache or does not. */
static double cost_of(const sh_world *world, const seat *seat, const sh_curve *curve, size_t bytes) {
    const sh_costs *costs = &world->model->costs;
    size_t whole = bytes ? sh_max(bytes, first_of(seat)->shape.bytes) : 0;
    double share = bytes ? (double)bytes / (double)whole : 1;
    bool is_local = curve == &costs->copy || curve == &costs->fold;
    return share * (is_local ? sh_curve_at(curve, (double)whole) : sh_way_cost(&costs->host, curve, whole));
}

static void tell_read(sh_world *world, const seat *seat, sh_region region, size_t bytes) {
    if (!world->replay->observer.message_arrives || !is_foreign(seat, region)) return;
    double now = world->clock.now;
    sh_tell_delivery(world,
                     (sh_delivery){board_of(seat, region.block)->rank, rank_of(seat), bytes, true, now, .started = now},
                     false);
}

static double work(sh_world *world, const seat *seat, const sh_step *step) {
    const sh_costs *costs = &world->model->costs;
    bool folds = step->action == SH_STEP_FOLD, writes = step->to.buffer == SH_SLOT;
    int reads = is_foreign(seat, step->from) + (folds && is_foreign(seat, step->with));
    double seconds = writes ? cost_of(world, seat, &costs->slot_write, step->bytes) : 0;
    if (reads) seconds += cost_of(world, seat, folds ? &costs->slot_fold : &costs->slot_read, step->bytes);
    if (reads > 1) seconds += cost_of(world, seat, &costs->slot_read, step->bytes);
    if (!reads && (folds || !writes)) seconds += cost_of(world, seat, folds ? &costs->fold : &costs->copy, step->bytes);
    if (first_of(seat)->scattered) seconds += cost_of(world, seat, &costs->copy, step->bytes);
    tell_read(world, seat, step->from, step->bytes);
    if (folds) tell_read(world, seat, step->with, step->bytes);
    return seconds;
}

static void start_leg(sh_world *world, const seat *seat, const sh_step *step) {
    const sh_recorded_group *group = seat->gathering->group;
    bool sends = step->action == SH_STEP_SEND;
    sh_goal *legs = &seat->runner->legs;
    sh_posting posting = {
        sh_message_key(group, sends ? seat->position : step->peer, sends ? step->peer : seat->position, 0, true),
        step->bytes, .scattered = first_of(seat)->scattered};
    if (!sends || !legs->open)
        legs->need = (sh_need){.kind = sends ? SH_NEED_SEND : SH_NEED_RECEIVE, .member = step->peer};
    (sends ? sh_mimic_send : sh_mimic_receive)(world, &posting, legs);
}

/* False where the step must wait. */
static bool take_step(sh_world *world, const seat *seat, const sh_step *step) {
    const sh_costs *costs = &world->model->costs;
    double *owed = &sh_mimic_at(world, rank_of(seat))->owed;
    switch (step->action) {
    case SH_STEP_SEND:
    case SH_STEP_RECEIVE:
        if (step->action == SH_STEP_SEND && !can_read(seat, step->from, step->round)) return false;
        start_leg(world, seat, step);
        return true;
    case SH_STEP_WAIT: return !seat->runner->legs.open;
    case SH_STEP_COPY:
    case SH_STEP_FOLD:
        if (!can_read(seat, step->from, step->round)) return false;
        if (step->action == SH_STEP_FOLD && !can_read(seat, step->with, step->round)) return false;
        *owed += work(world, seat, step);
        return true;
    case SH_STEP_RESERVE:
        sh_mimic_warm_up(sh_mimic_at(world, rank_of(seat)), &costs->host);
        if (!sh_board_reserve(world, board_of(seat, seat->position), step->round, step->bytes)) return false;
        if (step->bytes == 0) *owed += cost_of(world, seat, &costs->slot_write, 0);
        return true;
    case SH_STEP_AWAIT:
        if (!can_read(seat, sh_slot_at(step->peer, 0), step->round)) return false;
        *owed += cost_of(world, seat, &costs->slot_read, 0);
        return true;
    case SH_STEP_PUBLISH: sh_board_publish(world, board_of(seat, seat->position), step->round); return true;
    case SH_STEP_RETIRE: sh_board_retire(world, board_of(seat, seat->position), step->round); return true;
    }
    return true;
}

bool sh_seat_advance(sh_world *world, seat *seat) {
    if (sh_list_is_empty(&seat->operations)) return false;
    if (!seat->runner) begin(world, seat);
    runner *runner = seat->runner;
    if (runner->next < runner->steps.count) {
        if (!take_step(world, seat, &runner->steps.step[runner->next])) return false;
        runner->next++;
    } else if (!runner->plan.finished) {
        sh_plan_next(&runner->plan, &runner->steps);
        runner->next = 0;
    } else if (runner->legs.open) {
        return false;
    } else {
        end(world, seat);
    }
    return true;
}

bool sh_mimic_advance(sh_world *world, sh_mimic *mimic) {
    SH_LIST_EACH (link, &mimic->seats)
        if (sh_seat_advance(world, SH_CONTAINER_OF(link, seat, busy))) return true;
    return false;
}

sh_need sh_seat_need(const seat *seat) {
    const gathering *gathering = seat->gathering;
    const sh_board *watched = gathering->circle.boards ? board_of(seat, seat->position)->watched : NULL;
    sh_need need = seat->runner->legs.need;
    if (watched) need = (sh_need){.kind = SH_NEED_RECEIVE, .member = (int)(watched - gathering->circle.boards)};
    need.group = gathering->group->name;
    need.peer = sh_recorded_member(gathering->group, need.member);
    need.tag = SH_WAITS_NONE;
    return need;
}
