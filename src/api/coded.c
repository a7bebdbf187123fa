/* An interpreter of plans whose buffers hold coded values.
 *
 * A value travels as a header with its size, and then its bytes. Sends hold a reference to their value, so none is
 * waited for until the end. That lets receives be put off until the plan's next wait, and then taken one at a time. */
#include "api/coded.h"

#include "api/lane.h"
#include "base/hash.h"
#include "base/memory.h"
#include "p2p/p2p.h"
#include "plan/plan.h"

typedef struct header {
    uint64_t size;
    uint64_t digest; /* of what all members must say alike of the call */
} header;

/* They are reused rather than freed: a revocation that ends a run may still look at its other transfers. */
typedef struct parcel {
    sh_transfer transfer;
    sh_coded *run;
    sh_value *value; /* null while the header travels */
    header header;
    sh_link link;
} parcel;

typedef struct expectation {
    int peer;
    sh_value **cell;
} expectation;

struct sh_coded {
    sh_call *call;
    sh_group *channel;
    const sh_coding *coding;
    uint64_t digest;
    sh_team team;
    sh_collective shape;
    sh_plan plan;
    sh_steps steps;
    size_t next_step;
    sh_value **cells[SH_SLOT]; /* of INPUT, OUTPUT and SCRATCH */
    size_t lengths[SH_SLOT];
    sh_link sends;
    expectation *expected;
    size_t expected_count, expected_capacity, expected_next;
    parcel *incoming;
    bool receiving;
};

static void resume(sh_request *request);

static sh_link *spares_of(const sh_coded *run) { return &run->call->lane->group->member->spare_parcels; }

static parcel *new_parcel(sh_coded *run) {
    sh_link *spares = spares_of(run);
    if (sh_list_is_empty(spares)) sh_list_append(spares, &((parcel *)sh_allocate(sizeof(parcel)))->link);
    parcel *fresh = SH_CONTAINER_OF(spares->next, parcel, link);
    sh_list_remove(&fresh->link);
    fresh->run = run;
    fresh->value = NULL;
    return fresh;
}

static void retire(parcel *used) {
    sh_value_release(used->run->coding, used->value);
    sh_list_remove(&used->link);
    sh_list_append(spares_of(used->run), &used->link);
}

void sh_coded_free_spares(sh_member *member) {
    SH_LIST_EACH (link, &member->spare_parcels) free(SH_CONTAINER_OF(link, parcel, link));
}

/* Whether the transfer is done. If not, the run goes on when it is. */
static bool is_done(parcel *parcel) {
    if (!parcel->transfer.request.done) parcel->transfer.request.on_done = resume;
    return parcel->transfer.request.done;
}

static void put(sh_coded *run, sh_value **cell, sh_value *value) {
    sh_value_release(run->coding, *cell);
    *cell = value;
}

static sh_value **cells_of(const sh_coded *run, sh_region region) {
    size_t start = region.block ? run->call->starts[region.block] * run->coding->pieces : 0;
    return run->cells[region.buffer] + start + region.offset;
}

/* Sends the value's header, or its bytes. */
static void send_part(sh_coded *run, int peer, sh_value *value, bool is_header) {
    parcel *out = new_parcel(run);
    out->value = is_header ? NULL : sh_value_retain(value);
    out->header = (header){value->size, run->digest};
    sh_view view =
        is_header ? sh_view_of_bytes(&out->header, sizeof out->header) : sh_view_of_bytes(value->bytes, value->size);
    sh_list_append(&run->sends, &out->link);
    sh_send_start(&out->transfer, run->channel, peer, 0, &view, SH_SEND_STANDARD);
}

static shoal_status drop_oldest_send(sh_coded *run) {
    parcel *out = SH_CONTAINER_OF(run->sends.next, parcel, link);
    shoal_status status = sh_request_finish(&out->transfer.request);
    retire(out);
    return status;
}

static parcel *oldest_send(sh_coded *run) {
    return sh_list_is_empty(&run->sends) ? NULL : SH_CONTAINER_OF(run->sends.next, parcel, link);
}

static shoal_status drop_finished_sends(sh_coded *run) {
    while (oldest_send(run) && oldest_send(run)->transfer.request.done) SH_TRY(drop_oldest_send(run));
    return SHOAL_OK;
}

static void expect(sh_coded *run, int peer, sh_value **cell) {
    run->expected = sh_grow(run->expected, &run->expected_capacity, run->expected_count + 1, sizeof *run->expected);
    run->expected[run->expected_count++] = (expectation){peer, cell};
}

static void start_receive(sh_coded *run, int peer, void *to, size_t bytes) {
    sh_view view = sh_view_of_bytes(to, bytes);
    run->receiving = true;
    sh_receive_start(&run->incoming->transfer, run->channel, peer, 0, &view);
}

/* Goes on from a receive that is done: after a header to its bytes, after those to the next value. */
static shoal_status take_incoming(sh_coded *run, expectation expected) {
    parcel *in = run->incoming;
    run->receiving = false;
    SH_TRY(sh_request_finish(&in->transfer.request));
    if (in->value) {
        put(run, expected.cell, in->value);
        in->value = NULL;
        run->expected_next++;
        return SHOAL_OK;
    }
    if (in->header.digest != run->digest)
        return sh_fail(SHOAL_MISMATCH, "rank %d passed another count, .counts or .order", expected.peer);
    SH_TRY(sh_value_expect(in->header.size, &in->value));
    start_receive(run, expected.peer, in->value->bytes, in->value->size);
    return SHOAL_OK;
}

/* Leaves `receiving` set where it has to wait. */
static shoal_status receive_expected(sh_coded *run) {
    while (run->expected_next < run->expected_count) {
        expectation expected = run->expected[run->expected_next];
        if (!run->receiving) start_receive(run, expected.peer, &run->incoming->header, sizeof(header));
        if (!is_done(run->incoming)) return SHOAL_OK;
        SH_TRY(take_incoming(run, expected));
    }
    run->expected_next = run->expected_count = 0;
    return drop_finished_sends(run);
}

static shoal_status do_piece(sh_coded *run, const sh_step *step, size_t at) {
    if (step->action == SH_STEP_RECEIVE) {
        expect(run, step->peer, cells_of(run, step->to) + at);
        return SHOAL_OK;
    }
    sh_value *value = cells_of(run, step->from)[at];
    if (step->action == SH_STEP_SEND) {
        SH_TRY(sh_value_encode(run->coding, value));
        send_part(run, step->peer, value, true);
        send_part(run, step->peer, value, false);
        return SHOAL_OK;
    }
    if (step->action == SH_STEP_REDUCE)
        SH_TRY(sh_value_combine(run->coding, value, cells_of(run, step->with)[at], &value));
    else
        sh_value_retain(value);
    put(run, cells_of(run, step->to) + at, value);
    return SHOAL_OK;
}

/* Runs the plan until it must wait, or to its end, which sets `ended`. */
static shoal_status interpret(sh_coded *run, bool *ended) {
    for (;; run->next_step++) {
        if (run->next_step == run->steps.count) {
            sh_plan_next(&run->plan, &run->steps);
            run->next_step = 0;
        }
        const sh_step *step = run->steps.count ? &run->steps.step[run->next_step] : NULL;
        if (step && step->action != SH_STEP_WAIT) {
            for (size_t at = 0; at < step->bytes; at++) SH_TRY(do_piece(run, step, at));
            continue;
        }
        SH_TRY(receive_expected(run));
        if (run->receiving) return SHOAL_OK;
        if (!step) break;
    }
    *ended = !oldest_send(run) || is_done(oldest_send(run));
    return SHOAL_OK;
}

static void empty_cells(sh_coded *run, sh_buffer buffer) {
    for (size_t at = 0; at < run->lengths[buffer]; at++) put(run, &run->cells[buffer][at], NULL);
}

static bool is_broadcast_root(const sh_coded *run) {
    return run->shape.kind == SH_BROADCAST && run->shape.root == run->team.rank;
}

static shoal_status store_output(sh_coded *run) {
    const sh_ask *ask = &run->call->ask;
    if (is_broadcast_root(run) && (!ask->output || ask->output == ask->input)) return SHOAL_OK;
    empty_cells(run, SH_INPUT);
    empty_cells(run, SH_SCRATCH);
    size_t count = run->call->extent.output, made = 0;
    void **values = sh_allocate_zeroed(count, sizeof *values);
    shoal_status status = SHOAL_OK;
    while (made < count && status == SHOAL_OK) {
        status = sh_value_join(run->coding, run->cells[SH_OUTPUT] + made * run->coding->pieces, &values[made]);
        made += status == SHOAL_OK;
    }
    if (status == SHOAL_OK && count) memcpy(ask->output, values, count * sizeof *values);
    while (status != SHOAL_OK && made) run->coding->codec.free(values[--made], run->coding->context);
    free(values);
    return status;
}

static void silence(parcel *parcel) {
    parcel->transfer.request.on_done = NULL;
    if (!parcel->transfer.request.done) sh_request_withdraw(&parcel->transfer.request, SHOAL_CANCELLED);
}

static void end(sh_coded *run, shoal_status status) {
    sh_request *request = &run->call->operation.request;
    if (status != SHOAL_OK) sh_request_note(request, status);
    if (run->receiving) {
        silence(run->incoming);
        (void)sh_request_finish(&run->incoming->transfer.request);
    }
    retire(run->incoming);
    while (oldest_send(run)) {
        silence(oldest_send(run));
        (void)drop_oldest_send(run);
    }
    for (sh_buffer buffer = SH_INPUT; buffer < SH_SLOT; buffer++) {
        empty_cells(run, buffer);
        free(run->cells[buffer]);
    }
    free(run->expected);
    free(run);
    sh_request_complete(request);
}

static void go_on(sh_coded *run) {
    bool ended = false;
    shoal_status status = interpret(run, &ended);
    if (status == SHOAL_OK && ended) status = store_output(run);
    if (status != SHOAL_OK || ended) end(run, status);
}

static void resume(sh_request *request) { go_on(((parcel *)request)->run); }

static void make_plan(sh_coded *run) {
    run->team = sh_team_of(run->channel);
    run->shape = run->call->operation.arguments.shape;
    run->shape.team = &run->team;
    run->shape.element_bytes = 1;
    if (sh_collective_input_blocks(&run->shape)) run->shape.input_bytes = run->shape.all_bytes;
    if (sh_collective_output_blocks(&run->shape)) run->shape.output_bytes = run->shape.all_bytes;
    sh_plan_start(&run->plan, &run->shape, sh_plan_select(&run->shape));
}

static shoal_status load_input(sh_coded *run) {
    const sh_call *call = run->call;
    size_t pieces = run->coding->pieces;
    size_t lengths[SH_SLOT] = {call->extent.input * pieces, call->extent.output * pieces, run->plan.scratch_bytes};
    for (sh_buffer buffer = SH_INPUT; buffer < SH_SLOT; buffer++) {
        run->cells[buffer] = calloc(lengths[buffer] + 1, sizeof(sh_value *));
        if (!run->cells[buffer]) return sh_fail(SHOAL_NO_MEMORY, "there is no memory for %zu values", lengths[buffer]);
        run->lengths[buffer] = lengths[buffer];
    }
    sh_buffer buffer = is_broadcast_root(run) ? SH_OUTPUT : SH_INPUT;
    for (size_t at = 0; at * pieces < lengths[buffer]; at++)
        SH_TRY(sh_value_split(run->coding, ((void *const *)call->ask.input)[at], run->cells[buffer] + at * pieces));
    return SHOAL_OK;
}

void sh_coded_start(sh_call *call, sh_group *channel) {
    sh_coded *run = call->coded = sh_allocate_zeroed(1, sizeof *run);
    run->call = call;
    run->channel = channel;
    channel->traits.relays = true;
    run->coding = call->ask.coding;
    run->digest = sh_hash_number(call->starts ? 0 : call->ask.count, call->digest + call->number);
    run->incoming = new_parcel(run);
    sh_list_init(&run->sends);
    sh_request_begin(&call->operation.request, SH_REQUEST_OTHER, NULL, channel);
    make_plan(run);
    shoal_status status = load_input(run);
    if (status == SHOAL_OK)
        go_on(run);
    else
        end(run, status);
}

void sh_coded_withdraw(sh_call *call) { end(call->coded, SHOAL_CANCELLED); }

const sh_request *sh_coded_awaited(const sh_call *call) {
    const parcel *awaited = call->coded->receiving ? call->coded->incoming : oldest_send(call->coded);
    return awaited ? &awaited->transfer.request : NULL;
}
