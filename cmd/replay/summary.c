#include "summary.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SHOWN = 3, JSON_VERSION = 1 };

/* The few highest values, the earlier first among equals. */
typedef struct leaders {
    size_t count, index[SHOWN];
    double value[SHOWN];
} leaders;

static void consider(leaders *leaders, size_t index, double value) {
    size_t place = leaders->count;
    for (; place > 0 && value > leaders->value[place - 1]; place--) {
        if (place == SHOWN) continue;
        leaders->index[place] = leaders->index[place - 1];
        leaders->value[place] = leaders->value[place - 1];
    }
    if (place == SHOWN) return;
    leaders->index[place] = index;
    leaders->value[place] = value;
    leaders->count = sh_min(leaders->count + 1, SHOWN);
}

static sh_rank_outcome total_of(const sh_replay *replay, const sh_outcome *outcome) {
    sh_rank_outcome total = {0};
    for (const sh_rank_outcome *rank = outcome->ranks; rank < outcome->ranks + replay->source->ranks; rank++) {
        total.end += rank->end;
        total.compute_seconds += rank->compute_seconds;
        total.sleep_seconds += rank->sleep_seconds;
        total.wait_seconds += rank->wait_seconds;
        total.messages += rank->messages;
        total.bytes += rank->bytes;
    }
    return total;
}

static double share(double part, double whole) { return whole > 0 ? part / whole : 0; }

static double use_of(const sh_link_outcome *link, const sh_outcome *outcome) {
    return share(link->bytes, link->hop.cables->bandwidth * outcome->makespan);
}

static const char *host_of(const sh_replay *replay, size_t rank) {
    return replay->platform->points[replay->hosts[rank]].name;
}
static const char *collectives_of(const sh_replay *replay) {
    return replay->model->shoal_collectives ? "shoal" : "simgrid";
}

static void print_shares(const sh_rank_outcome *rank) {
    printf("compute %.1f%%, waiting %.1f%%", 100 * share(rank->compute_seconds, rank->end),
           100 * share(rank->wait_seconds, rank->end));
    if (rank->sleep_seconds > 0) printf(", sleep %.1f%%", 100 * share(rank->sleep_seconds, rank->end));
    putchar('\n');
}

static void print_slowest_ranks(const sh_replay *replay, const sh_outcome *outcome) {
    leaders slowest = {0};
    for (size_t rank = 0; rank < (size_t)replay->source->ranks; rank++)
        consider(&slowest, rank, outcome->ranks[rank].end);
    puts("slowest ranks:");
    for (size_t i = 0; i < slowest.count; i++) {
        size_t rank = slowest.index[i];
        const char *name = replay->source->name_of(replay->source, (int)rank);
        printf("  rank %zu", rank);
        if (name) printf(" (%s)", name);
        printf(" on %s ends at %.6g s: ", host_of(replay, rank), slowest.value[i]);
        print_shares(&outcome->ranks[rank]);
    }
}

static void print_busiest_links(const sh_outcome *outcome) {
    leaders busiest = {0};
    for (size_t i = 0; i < outcome->link_count; i++) consider(&busiest, i, use_of(&outcome->links[i], outcome));
    puts(busiest.count ? "busiest links:" : "busiest links: none");
    for (size_t i = 0; i < busiest.count; i++) {
        const sh_link_outcome *link = &outcome->links[busiest.index[i]];
        char *name = sh_link_name(link->hop);
        printf("  %s carries %.0f bytes: %.1f%% of its bandwidth\n", name, link->bytes, 100 * busiest.value[i]);
        free(name);
    }
}

void sh_print_summary(const sh_replay *replay, const sh_outcome *outcome) {
    /* Fifteen significant digits at least, and never an exponent. */
    int decimals = outcome->makespan > 0 && outcome->makespan < 1 ? 14 - (int)floor(log10(outcome->makespan)) : 15;
    printf("makespan: %.*f\n", decimals, outcome->makespan);
    sh_rank_outcome total = total_of(replay, outcome);
    printf("ranks: %d, messages: %llu, bytes: %llu, model: %s, collectives: %s\n", replay->source->ranks,
           (unsigned long long)total.messages, (unsigned long long)total.bytes, sh_model_name(replay->model),
           collectives_of(replay));
    printf("time of all ranks: ");
    print_shares(&total);
    print_slowest_ranks(replay, outcome);
    print_busiest_links(outcome);
}

/* Takes the value. The arrays are written an item at a time, since they may have millions. */
static void print_value(const char *before, json_t *value, size_t flags) {
    fputs(before, stdout);
    json_dumpf(value, stdout, flags);
    json_decref(value);
}

static json_t *with_times(json_t *object, const sh_rank_outcome *rank) {
    json_object_update_new(object, json_pack("{sf sf sf sI sI}", "compute_seconds", rank->compute_seconds,
                                             "wait_seconds", rank->wait_seconds, "sleep_seconds", rank->sleep_seconds,
                                             "messages", (json_int_t)rank->messages, "bytes", (json_int_t)rank->bytes));
    return object;
}

void sh_print_json(const sh_replay *replay, const sh_outcome *outcome) {
    const sh_source *source = replay->source;
    sh_rank_outcome total = total_of(replay, outcome);
    json_t *head = json_pack("{si sf ss ss sI}", "version", JSON_VERSION, "makespan", outcome->makespan, "model",
                             sh_model_name(replay->model), "collectives", collectives_of(replay), "unreceived_messages",
                             (json_int_t)outcome->unreceived_messages);
    print_value("{", with_times(head, &total), JSON_EMBED);
    fputs(",\n \"ranks\": [", stdout);
    for (int rank = 0; rank < source->ranks; rank++) {
        json_t *item = json_pack("{si ss* ss sf}", "rank", rank, "name", source->name_of(source, rank), "host",
                                 host_of(replay, (size_t)rank), "end", outcome->ranks[rank].end);
        print_value(rank ? ",\n  " : "\n  ", with_times(item, &outcome->ranks[rank]), 0);
    }
    fputs("],\n \"links\": [", stdout);
    for (size_t i = 0; i < outcome->link_count; i++) {
        const sh_link_outcome *link = &outcome->links[i];
        char *name = sh_link_name(link->hop);
        json_t *item = json_pack("{ss sf sf sf}", "name", name, "bandwidth", link->hop.cables->bandwidth, "bytes",
                                 link->bytes, "utilization", use_of(link, outcome));
        print_value(i ? ",\n  " : "\n  ", item, 0);
        free(name);
    }
    puts("]}");
}
