/* Replays a scenario with some of its values changed. They are changed in place, and put back afterwards. */
#include "sim/replay/scenario.h"

#include "base/memory.h"
#include "sim/replay/balance.h"

#include <math.h>
#include <string.h>

typedef struct saved {
    double *place, value;
} saved;

typedef struct places {
    saved *items;
    size_t count, capacity;
} places;

static void add_place(places *places, double *place) {
    places->items = sh_grow(places->items, &places->capacity, places->count + 1, sizeof(saved));
    places->items[places->count++] = (saved){place, *place};
}

/* Without a name, the links between hosts or, where the ranks have only one, those in it. */
static void add_links(places *places, sh_scenario *scenario, sh_quantity quantity, const char *name) {
    bool inside = !scenario->use.spans_hosts;
    for (size_t i = 0; i < scenario->platform.cables_count; i++) {
        sh_cables *cables = scenario->platform.cables[i];
        if (name ? strncmp(cables->name, name, strlen(name)) != 0 : sh_is_loopback(cables) != inside) continue;
        add_place(places, quantity == SH_BANDWIDTH ? &cables->bandwidth : &cables->latency);
        sh_profile *profile = quantity == SH_BANDWIDTH ? cables->bandwidth_profile : cables->latency_profile;
        for (size_t step = 0; profile && step < profile->count; step++) add_place(places, &profile->steps[step].value);
    }
}

static void add_way(places *places, sh_way *way, sh_quantity quantity) {
    add_place(places, quantity == SH_BANDWIDTH ? &way->bandwidth : &way->latency);
}

/* What carries the traffic that goes furthest. */
static void add_network(places *places, sh_scenario *scenario, sh_quantity quantity) {
    if (scenario->recording && !scenario->use.spans_hosts)
        add_way(places, &scenario->model.costs.host, quantity);
    else
        add_links(places, scenario, quantity, NULL);
}

static void add_speeds(places *places, sh_platform *platform) {
    for (size_t i = 0; i < platform->point_count; i++)
        if (platform->points[i].cores) add_place(places, &platform->points[i].speed);
}

static bool starts_with(const char *name, const char *word) {
    return strcspn(name, ":") == strlen(word) && strncmp(name, word, strlen(word)) == 0;
}

static shoal_status add_named(places *places, sh_scenario *scenario, const char *name, sh_quantity *quantity) {
    const char *colon = strchr(name, ':');
    size_t before = places->count;
    *quantity = starts_with(name, "bandwidth") ? SH_BANDWIDTH : starts_with(name, "latency") ? SH_TIME : SH_SPEED;
    if (*quantity != SH_SPEED && colon)
        add_links(places, scenario, *quantity, colon + 1);
    else if (*quantity != SH_SPEED)
        add_network(places, scenario, *quantity);
    else if (strcmp(name, "speed") == 0)
        add_speeds(places, &scenario->platform);
    else
        return sh_fail(SHOAL_INVALID,
                       "\"%.60s\" is not a value that can be set; those are bandwidth, latency, speed, bandwidth:LINK "
                       "and latency:LINK",
                       name);
    if (places->count > before) return SHOAL_OK;
    return sh_fail(SHOAL_NOT_FOUND, "%s has no link for \"%.60s\"", scenario->platform.origin, name);
}

shoal_status sh_scenario_value(sh_scenario *scenario, const char *name, sh_quantity *quantity, double *value) {
    places places = {0};
    shoal_status status = add_named(&places, scenario, name, quantity);
    *value = INFINITY;
    for (size_t i = 0; i < places.count; i++) *value = fmin(*value, places.items[i].value);
    free(places.items);
    return status;
}

static void scale(places *places, sh_scenario *scenario, sh_quantity quantity, double factor) {
    size_t first = places->count;
    if (factor == 0) return;
    add_network(places, scenario, quantity);
    if (scenario->recording && scenario->use.spans_hosts) add_way(places, &scenario->model.costs.network, quantity);
    if (quantity == SH_TIME) add_place(places, &scenario->platform.seconds_a_distance);
    for (size_t i = first; i < places->count; i++) *places->items[i].place = places->items[i].value * factor;
}

static shoal_status apply(places *places, sh_scenario *scenario, const sh_changes *changes) {
    sh_quantity quantity;
    if (changes->name) {
        SH_TRY(add_named(places, scenario, changes->name, &quantity));
        if (!isfinite(changes->value) || changes->value < 0 || (changes->value == 0 && quantity != SH_TIME))
            return sh_fail(SHOAL_INVALID, "%.60s cannot be %g", changes->name, changes->value);
        for (size_t i = 0; i < places->count; i++) *places->items[i].place = changes->value;
    }
    scale(places, scenario, SH_BANDWIDTH, changes->bandwidth_factor);
    scale(places, scenario, SH_TIME, changes->latency_factor);
    return SHOAL_OK;
}

static shoal_status run_balanced(sh_replay replay, sh_outcome *outcome) {
    sh_balance balance;
    shoal_status status = sh_balance_init(&balance, replay.source);
    replay.source = &balance.source;
    if (status == SHOAL_OK) status = sh_replay_run(&replay, outcome);
    sh_balance_destroy(&balance);
    return status;
}

shoal_status sh_scenario_run(sh_scenario *scenario, const sh_changes *changes, const sh_replay_observer *observer,
                             sh_outcome *outcome) {
    sh_replay replay = {&scenario->platform, &scenario->model, scenario->source, scenario->hosts,
                        observer ? *observer : (sh_replay_observer){0}};
    places places = {0};
    *outcome = (sh_outcome){0};
    SH_TRY(scenario->source->rewind(scenario->source));
    shoal_status status = changes ? apply(&places, scenario, changes) : SHOAL_OK;
    if (status == SHOAL_OK)
        status = changes && changes->balanced ? run_balanced(replay, outcome) : sh_replay_run(&replay, outcome);
    if (!changes && !scenario->is_reviewed) sh_scenario_review(scenario, status == SHOAL_OK ? outcome : NULL);
    while (places.count--) *places.items[places.count].place = places.items[places.count].value;
    free(places.items);
    return status;
}
