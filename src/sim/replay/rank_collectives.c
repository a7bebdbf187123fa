/* Runs the plans that Shoal selects for recorded collectives. As in the core, each member of a group runs its
 * collectives one at a time, and those of different groups side by side. */
#include "sim/replay/buffers.h"
#include "sim/replay/ranks.h"

#include "base/memory.h"
#include "plan/steps.h"

#include <string.h>

/* What each member tells the others when a group gets its shared buffers. */
enum { BUFFER_ADDRESS_BYTES = 24 };

typedef struct operation {
    sh_link link;
    sh_sim_request *request; /* null for one that the program did not call */
    size_t bytes;            /* of this, with its arrays */
    bool scattered;
    sh_team team;
    sh_collective shape;
    size_t arrays[];
} operation;

typedef struct runner {
    sh_plan plan;
    sh_sim_request legs;
    size_t next;
    sh_steps steps;
} runner;

/* A member's place in a group. */
typedef struct sh_collective_queue {
    struct sh_sim_group *group;
    int position;
    sh_link operations;
    sh_link busy;   /* among its rank's, while it has operations */
    runner *runner; /* of the first */
} collective_queue;

typedef struct sh_sim_group {
    const sh_recorded_group *recorded;
    sh_placed_group placed;
    collective_queue queues[];
} sim_group;

static sim_group *group_of(sh_world *world, const sh_recorded_group *group) {
    sh_sim_job *all = world->job;
    all->groups = sh_grow(all->groups, &all->group_capacity, (size_t)group->index + 1, sizeof(void *));
    while (all->group_count <= group->index) all->groups[all->group_count++] = NULL;
    if (all->groups[group->index]) return all->groups[group->index];
    sim_group *fresh = sh_allocate(sizeof *fresh + (size_t)group->size * sizeof(collective_queue));
    fresh->recorded = group;
    sh_placed_group_init(&fresh->placed, world, group->size, group);
    for (int position = 0; position < group->size; position++) {
        fresh->queues[position] = (collective_queue){.group = fresh, .position = position};
        sh_list_init(&fresh->queues[position].operations);
    }
    return all->groups[group->index] = fresh;
}

void sh_sim_groups_destroy(sh_sim_job *job) {
    for (size_t i = 0; i < job->group_count; i++) {
        if (job->groups[i]) sh_placed_group_destroy(&job->groups[i]->placed);
        free(job->groups[i]);
    }
    free(job->groups);
}

static int rank_of(const collective_queue *queue) {
    return sh_recorded_member(queue->group->recorded, queue->position);
}
static operation *first_of(const collective_queue *queue) {
    return SH_CONTAINER_OF(queue->operations.next, operation, link);
}
static sh_sim_buffer *buffer_of(const collective_queue *queue, int position) {
    return &queue->group->placed.buffers[position];
}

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

static operation *enqueue(sh_world *world, collective_queue *queue, sh_collective shape, bool in_buffers) {
    size_t bytes = sizeof(operation) + keep_arrays(&shape, NULL);
    operation *fresh = sh_pool_take(&world->pool, bytes);
    keep_arrays(&shape, (char *)fresh->arrays);
    *fresh = (operation){.bytes = bytes, .team = queue->group->placed.team, .shape = shape};
    fresh->team.rank = queue->position;
    fresh->team.reproducible = shape.team->reproducible;
    if (!in_buffers) fresh->team.buffer_bytes = fresh->team.buffer_rounds = 0;
    fresh->shape.team = &fresh->team;
    sh_sim_rank *self = sh_sim_rank_at(world, rank_of(queue));
    if (sh_list_is_empty(&queue->operations)) sh_list_append(&self->queues, &queue->busy);
    sh_list_append(&queue->operations, &fresh->link);
    self->open++;
    return fresh;
}

void sh_sim_rank_collect(sh_world *world, sh_sim_rank *self, const sh_event *event, sh_sim_request *request) {
    sim_group *group = group_of(world, event->group);
    collective_queue *queue = request->queue = self->starting = &group->queues[event->position];
    sh_collective addresses = {event->shape->team, SH_ALLGATHER, .bytes = BUFFER_ADDRESS_BYTES, .element_bytes = 1};
    if (event->settles && group->placed.buffers) enqueue(world, queue, addresses, false);
    operation *operation = enqueue(world, queue, *event->shape, event->settled);
    operation->request = request;
    operation->scattered = event->scattered;
    request->open++;
}

static void begin(sh_world *world, collective_queue *queue) {
    const sh_collective *shape = &first_of(queue)->shape;
    runner *runner = queue->runner = sh_pool_take(&world->pool, sizeof *runner);
    runner->legs = (sh_sim_request){0};
    runner->next = runner->steps.count = 0;
    sh_plan_start(&runner->plan, shape, sh_plan_select(shape));
    if (shape->team->buffer_bytes) sh_sim_buffer_begin_plan(buffer_of(queue, queue->position));
}

static void end(sh_world *world, collective_queue *queue) {
    operation *operation = first_of(queue);
    sh_list_remove(&operation->link);
    if (sh_list_is_empty(&queue->operations)) sh_list_remove(&queue->busy);
    sh_sim_rank_at(world, rank_of(queue))->open--;
    if (operation->request) sh_sim_request_advance(world, operation->request, rank_of(queue));
    sh_pool_give(&world->pool, operation, operation->bytes);
    sh_pool_give(&world->pool, queue->runner, sizeof(runner));
    queue->runner = NULL;
}

static bool is_foreign(const collective_queue *queue, sh_region region) {
    return region.buffer == SH_SLOT && region.block != queue->position;
}

static bool can_read(const collective_queue *queue, sh_region region, uint32_t round) {
    return !is_foreign(queue, region) ||
           sh_sim_buffer_await(buffer_of(queue, queue->position), buffer_of(queue, region.block), round);
}

/* A chunk costs its share of the whole block, since it is the block that fits a cache or does not. */
static double cost_of(const sh_world *world, const collective_queue *queue, const sh_curve *curve, size_t bytes) {
    const sh_costs *costs = &world->model->costs;
    size_t whole = bytes ? sh_max(bytes, first_of(queue)->shape.bytes) : 0;
    double share = bytes ? (double)bytes / (double)whole : 1;
    bool is_local = curve == &costs->copy || curve == &costs->reduce;
    return share * (is_local ? sh_curve_at(curve, (double)whole) : sh_way_cost(&costs->host, curve, whole));
}

static void tell_read(sh_world *world, const collective_queue *queue, sh_region region, size_t bytes) {
    if (!world->replay->observer.message_arrives || !is_foreign(queue, region)) return;
    double now = world->clock.now;
    sh_tell_delivery(
        world, (sh_delivery){buffer_of(queue, region.block)->rank, rank_of(queue), bytes, true, now, .started = now},
        false);
}

static double work(sh_world *world, const collective_queue *queue, const sh_step *step) {
    const sh_costs *costs = &world->model->costs;
    bool reduces = step->action == SH_STEP_REDUCE, writes = step->to.buffer == SH_SLOT;
    int reads = is_foreign(queue, step->from) + (reduces && is_foreign(queue, step->with));
    double seconds = writes ? cost_of(world, queue, &costs->slot_write, step->bytes) : 0;
    if (reads) seconds += cost_of(world, queue, reduces ? &costs->slot_reduce : &costs->slot_read, step->bytes);
    if (reads > 1) seconds += cost_of(world, queue, &costs->slot_read, step->bytes);
    if (!reads && (reduces || !writes))
        seconds += cost_of(world, queue, reduces ? &costs->reduce : &costs->copy, step->bytes);
    if (first_of(queue)->scattered) seconds += cost_of(world, queue, &costs->copy, step->bytes);
    tell_read(world, queue, step->from, step->bytes);
    if (reduces) tell_read(world, queue, step->with, step->bytes);
    return seconds;
}

static void start_leg(sh_world *world, const collective_queue *queue, const sh_step *step) {
    const sh_recorded_group *group = queue->group->recorded;
    bool sends = step->action == SH_STEP_SEND;
    sh_sim_request *legs = &queue->runner->legs;
    sh_message_half half = {
        sh_message_key(group, sends ? queue->position : step->peer, sends ? step->peer : queue->position, 0, true),
        step->bytes, .scattered = first_of(queue)->scattered};
    if (!sends || !legs->open)
        legs->need = (sh_need){.kind = sends ? SH_NEED_SEND : SH_NEED_RECEIVE, .member = step->peer};
    (sends ? sh_sim_rank_send : sh_sim_rank_receive)(world, &half, legs);
}

/* False where the step must wait. */
static bool take_step(sh_world *world, const collective_queue *queue, const sh_step *step) {
    const sh_costs *costs = &world->model->costs;
    double *owed = &sh_sim_rank_at(world, rank_of(queue))->owed;
    switch (step->action) {
    case SH_STEP_SEND:
    case SH_STEP_RECEIVE:
        if (step->action == SH_STEP_SEND && !can_read(queue, step->from, step->round)) return false;
        start_leg(world, queue, step);
        return true;
    case SH_STEP_WAIT: return !queue->runner->legs.open;
    case SH_STEP_COPY:
    case SH_STEP_REDUCE:
        if (!can_read(queue, step->from, step->round)) return false;
        if (step->action == SH_STEP_REDUCE && !can_read(queue, step->with, step->round)) return false;
        *owed += work(world, queue, step);
        return true;
    case SH_STEP_RESERVE:
        sh_sim_rank_warm_up(sh_sim_rank_at(world, rank_of(queue)), &costs->host);
        if (!sh_sim_buffer_reserve(world, buffer_of(queue, queue->position), step->round, step->bytes)) return false;
        if (step->bytes == 0) *owed += cost_of(world, queue, &costs->slot_write, 0);
        return true;
    case SH_STEP_AWAIT:
        if (!can_read(queue, sh_slot_at(step->peer, 0), step->round)) return false;
        *owed += cost_of(world, queue, &costs->slot_read, 0);
        return true;
    case SH_STEP_PUBLISH: sh_sim_buffer_publish(world, buffer_of(queue, queue->position), step->round); return true;
    case SH_STEP_RETIRE: sh_sim_buffer_retire(world, buffer_of(queue, queue->position), step->round); return true;
    }
    return true;
}

bool sh_collective_queue_advance(sh_world *world, collective_queue *queue) {
    if (sh_list_is_empty(&queue->operations)) return false;
    if (!queue->runner) begin(world, queue);
    runner *runner = queue->runner;
    if (runner->next < runner->steps.count) {
        if (!take_step(world, queue, &runner->steps.step[runner->next])) return false;
        runner->next++;
    } else if (!runner->plan.finished) {
        sh_plan_next(&runner->plan, &runner->steps);
        runner->next = 0;
    } else if (runner->legs.open) {
        return false;
    } else {
        end(world, queue);
    }
    return true;
}

bool sh_sim_rank_advance(sh_world *world, sh_sim_rank *self) {
    SH_LIST_EACH (link, &self->queues)
        if (sh_collective_queue_advance(world, SH_CONTAINER_OF(link, collective_queue, busy))) return true;
    return false;
}

sh_need sh_collective_queue_need(const collective_queue *queue) {
    const sim_group *group = queue->group;
    const sh_sim_buffer *watched = group->placed.buffers ? buffer_of(queue, queue->position)->watched : NULL;
    sh_need need = queue->runner->legs.need;
    if (watched) need = (sh_need){.kind = SH_NEED_RECEIVE, .member = (int)(watched - group->placed.buffers)};
    need.group = group->recorded->name;
    need.peer = sh_recorded_member(group->recorded, need.member);
    need.tag = SH_WAITS_NONE;
    return need;
}
