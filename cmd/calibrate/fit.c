/* Turns the trials' times into the simulator's costs, size by size. */
#include "calibration.h"

#include <math.h>

#define LEAST_SECONDS 1e-9

static double at(const sh_results *results, sh_trial trial, size_t size) { return results->of[trial][size].seconds; }

static void add(sh_curve *curve, size_t size, double seconds) {
    curve->piece[curve->count++] = (struct sh_piece){(double)SH_SIZE_TABLE[size].bytes, fmax(seconds, 0), 0};
}

static void set(sh_curve *curve, double seconds) {
    curve->count = 0;
    if (seconds > 2 * LEAST_SECONDS) add(curve, 0, seconds);
}

static bool is_fitted(const sh_results *results, sh_trial trial, size_t size) {
    return SH_SIZE_TABLE[size].is_fitted && at(results, trial, size) > 0;
}

static bool has_buffers(const sh_results *results) { return at(results, SH_ROOT_CALL, 1) > 0; }

/* A stream is its head, the rest, and an empty message as a receipt. */
static void fit_stream(const sh_results *results, size_t size, double send, sh_way *way) {
    if (!is_fitted(results, SH_STREAM, size)) return;
    int head = sh_stream_head(has_buffers(results));
    double lone = (at(results, SH_ROUND_TRIP, size) + at(results, SH_ROUND_TRIP, 0)) / 2 + (head - 1) * send;
    int others = sh_stream_length(SH_SIZE_TABLE[size].bytes) - head;
    add(&way->stream, size, fmax((at(results, SH_STREAM, size) - lone) / others, LEAST_SECONDS));
}

/* Without shared buffers an all-to-all is an exchange and a copy. Over a socket either may fall into a slower rhythm.
 */
static double exchange_at(const sh_results *results, size_t size) {
    double exchange = at(results, SH_EXCHANGE, size), alltoall = at(results, SH_TRIAL_ALLTOALL, size);
    if (has_buffers(results) || size == 0) return exchange;
    return fmin(exchange, fmax(alltoall - at(results, SH_LOCAL_COPY, size), alltoall / 2));
}

/* In a host, an exchange that takes longer than a lone message is all the work of sending and receiving. A message too
 * long to go at once divides that as the longest that does, except that no receive outlasts a lone message. */
static void fit_host(const sh_results *results, sh_way *way) {
    double sender_share = 0.5;
    for (size_t size = 0; size < SH_SIZES; size++) {
        if (!is_fitted(results, SH_EXCHANGE, size)) continue;
        double exchange = exchange_at(results, size), one_way = at(results, SH_ROUND_TRIP, size) / 2;
        bool is_direct = is_fitted(results, SH_SEND_CALL, size);
        if (is_direct) sender_share = fmin(at(results, SH_SEND_CALL, size) / exchange, 0.8);
        double receive = fmin((1 - sender_share) * exchange, fmax(one_way, exchange / 2)), send = exchange - receive;
        if (is_direct && exchange < 1.1 * one_way) receive = fmin(receive, at(results, SH_LATE_RECEIVE, size));
        add(&way->send, size, send);
        add(&way->receive, size, receive);
        add(&way->delay, size, sh_delay_for(SH_SIZE_TABLE[size].bytes, send, receive, one_way));
        fit_stream(results, size, send, way);
    }
}

/* Between hosts each end's work is timed by itself. What an empty message takes beyond that is the links' latency. */
static void fit_network(sh_results *results, sh_way *way) {
    sh_links *links = &results->links;
    for (size_t size = 0; size < SH_SIZES; size++) {
        if (!is_fitted(results, SH_SEND_CALL, size)) continue;
        size_t bytes = SH_SIZE_TABLE[size].bytes;
        double send = at(results, SH_SEND_CALL, size), link = sh_link_seconds(links, bytes);
        double one_way = at(results, SH_ROUND_TRIP, size) / 2;
        double receive = fmin(at(results, SH_LATE_RECEIVE, size), one_way);
        if (size == 0) links->latency = fmax(one_way - link - send - receive, 0);
        add(&way->send, size, send);
        add(&way->receive, size, receive);
        if (bytes <= SH_PACKET_BYTES) add(&way->delay, size, one_way - links->latency - link - receive);
        fit_stream(results, size, send, way);
    }
}

static void finish_way(const sh_results *results, sh_way *way) {
    size_t warm = 0;
    while (SH_SIZE_TABLE[warm].bytes != SH_COLD_BYTES) warm++;
    add(&way->cold, 0, 0);
    for (size_t size = 0; size < SH_SIZES; size++)
        if (is_fitted(results, SH_COLD_EXCHANGE, size))
            add(&way->cold, size, at(results, SH_COLD_EXCHANGE, size) - at(results, SH_EXCHANGE, warm));
    set(&way->poll, at(results, SH_POLLING, 0));
    set(&way->wake, at(results, SH_WAKING_TRIP, 0) - at(results, SH_ROUND_TRIP, 0));
}

static void fit_local(const sh_results *results, sh_costs *costs) {
    for (size_t size = 0; size < SH_SIZES; size++) {
        if (!is_fitted(results, SH_LOCAL_COPY, size)) continue;
        add(&costs->copy, size, at(results, SH_LOCAL_COPY, size));
        add(&costs->reduce, size, at(results, SH_LOCAL_REDUCE, size));
    }
    set(&costs->turn, at(results, SH_TURN, 0));
    set(&costs->slice, at(results, SH_SLICE, 0));
}

/* A pair's allreduce is a write and a reduction from the other's slot; its allgather a write, a copy and a read. */
static void fit_buffers(const sh_results *results, sh_costs *costs) {
    double writer_share = fmin(at(results, SH_ROOT_CALL, 1) / at(results, SH_TRIAL_ALLREDUCE, 0), 0.5);
    for (size_t size = 0; size < SH_SIZES; size++) {
        if (!is_fitted(results, SH_TRIAL_ALLREDUCE, size)) continue;
        double allreduce = at(results, SH_TRIAL_ALLREDUCE, size);
        if (is_fitted(results, SH_ROOT_CALL, size))
            writer_share = fmin(at(results, SH_ROOT_CALL, size) / allreduce, 0.6);
        double write = writer_share * allreduce;
        double gathered = size ? at(results, SH_TRIAL_ALLGATHER, size) - at(results, SH_LOCAL_COPY, size) : allreduce;
        add(&costs->slot_write, size, write);
        add(&costs->slot_reduce, size, allreduce - write);
        add(&costs->slot_read, size, fmax(gathered - write, write / 2));
    }
}

void sh_fit(const sh_results *host, sh_results *network, sh_costs *costs) {
    fit_local(host ? host : network, costs);
    if (host) {
        fit_host(host, &costs->host);
        finish_way(host, &costs->host);
        if (has_buffers(host)) fit_buffers(host, costs);
    }
    if (network) {
        fit_network(network, &costs->network);
        finish_way(network, &costs->network);
        set(&costs->hold, at(network, SH_HOLD, 0) - at(network, SH_ROUND_TRIP, 0) / 2 - at(network, SH_TURN, 0));
    }
}
