/* The incremental solver, cohorts and all, against plain progressive filling from scratch at every event. */
#include "sim/engine/sharing.h"

#include "support/test.h"

#include <math.h>

enum { RESOURCES = 40, FLOWS = 120 };

typedef struct scene {
    size_t resource_count, flow_count;
    double capacity[RESOURCES], load[FLOWS][RESOURCES];
    sh_work work[FLOWS];
} scene;

/* One of few values, so that ties are common, or else any. */
static double draw(test_random *random, bool tidy, double most) {
    return most * (tidy ? (double)(1 + test_random_below(random, 3)) / 3 : 0.02 + erand48(random->state));
}

/* The first resources are backbones, which many flows cross. */
static void invent(scene *scene, test_random *random) {
    bool tidy = test_random_below(random, 2);
    size_t backbones = test_random_below(random, 3);
    memset(scene, 0, sizeof *scene);
    scene->resource_count = 3 + test_random_below(random, RESOURCES - 2);
    scene->flow_count = 1 + test_random_below(random, FLOWS);
    for (size_t r = 0; r < scene->resource_count; r++) scene->capacity[r] = draw(random, tidy, r < backbones ? 9 : 3);
    for (size_t f = 0; f < scene->flow_count; f++) {
        for (size_t r = 0; r < backbones; r++) scene->load[f][r] = test_random_below(random, 4) ? 1.05 : 0;
        for (size_t hop = 0; hop < 3; hop++)
            scene->load[f][test_random_below(random, scene->resource_count)] += hop < 2 ? 1 : 0.05;
        scene->work[f] = (sh_work){.amount = draw(random, tidy, 3),
                                   .penalty = draw(random, tidy, 1e-4),
                                   .cap = draw(random, tidy, 2),
                                   .factor = draw(random, tidy, 1),
                                   .delay = test_random_below(random, 8) ? draw(random, tidy, 30) : 0};
    }
}

static double level_when_full(const scene *scene, size_t resource, const bool *rising, const double *share) {
    double room = scene->capacity[resource], weight = 0;
    for (size_t f = 0; f < scene->flow_count; f++) {
        room -= scene->load[f][resource] * share[f];
        if (rising[f]) weight += scene->load[f][resource] / scene->work[f].penalty;
    }
    return weight > 0 ? room / weight : INFINITY;
}

static void fill(const scene *scene, bool *rising, double *share) {
    for (;;) {
        double level = INFINITY, full[RESOURCES];
        for (size_t r = 0; r < scene->resource_count; r++)
            level = fmin(level, full[r] = level_when_full(scene, r, rising, share));
        for (size_t f = 0; f < scene->flow_count; f++)
            if (rising[f]) level = fmin(level, scene->work[f].cap * scene->work[f].penalty);
        if (isinf(level)) return;
        for (size_t f = 0; f < scene->flow_count; f++) {
            bool stops = scene->work[f].cap * scene->work[f].penalty <= level;
            for (size_t r = 0; r < scene->resource_count; r++) stops |= scene->load[f][r] > 0 && full[r] <= level;
            if (rising[f] && stops) share[f] = level / scene->work[f].penalty;
            rising[f] &= !stops;
        }
    }
}

static void time_plainly(const scene *scene, double *end) {
    double left[FLOWS], now = 0;
    for (size_t f = 0; f < scene->flow_count; f++) left[f] = scene->work[f].amount;
    for (size_t ended = 0; ended < scene->flow_count;) {
        bool rising[FLOWS];
        double share[FLOWS] = {0}, next = INFINITY;
        for (size_t f = 0; f < scene->flow_count; f++) rising[f] = scene->work[f].delay <= now && end[f] == 0;
        fill(scene, rising, share);
        for (size_t f = 0; f < scene->flow_count; f++) {
            if (scene->work[f].delay > now) next = fmin(next, scene->work[f].delay);
            if (share[f] > 0) next = fmin(next, now + left[f] / (share[f] * scene->work[f].factor));
        }
        for (size_t f = 0; f < scene->flow_count; f++) {
            left[f] -= share[f] * scene->work[f].factor * (next - now);
            if (share[f] > 0 && left[f] < 1e-11) end[f] = next;
            ended += share[f] > 0 && end[f] > 0;
        }
        now = next;
    }
}

/* Returns whether a cohort formed. */
static bool time_incrementally(const scene *scene, double *end) {
    sh_clock clock = {0};
    sh_pool pool = {0};
    sh_sharing sharing;
    sh_resource resources[RESOURCES];
    bool congested = false;
    sh_sharing_init(&sharing, &clock, &pool);
    for (size_t r = 0; r < scene->resource_count; r++) sh_resource_init(&resources[r], scene->capacity[r]);
    for (size_t f = 0; f < scene->flow_count; f++) {
        for (size_t r = 0; r < scene->resource_count; r++)
            if (scene->load[f][r] > 0) sh_sharing_load(&sharing, &resources[r], scene->load[f][r]);
        sh_sharing_add(&sharing, &scene->work[f])->owner = &end[f];
    }
    for (sh_sharing_solve(&sharing); sh_clock_advance(&clock); sh_sharing_solve(&sharing)) {
        congested |= !sh_list_is_empty(&sharing.cohorts);
        for (sh_sim_timer *timer; (timer = sh_clock_take_due(&clock));) {
            sh_flow *flow = SH_CONTAINER_OF(timer, sh_flow, timer);
            *(double *)flow->owner = clock.now;
            (timer->kind == SH_TIMER_FLOW_STARTS ? sh_sharing_start : sh_sharing_end)(&sharing, flow);
        }
    }
    sh_sharing_destroy(&sharing);
    sh_clock_destroy(&clock);
    sh_pool_destroy(&pool);
    return congested;
}

static void agrees_with_filling_from_scratch(void **state) {
    (void)state;
    enum { TRIALS = 60 };
    static scene scene;
    int congested = 0;
    for (uint32_t seed = 0; seed < TRIALS; seed++) {
        test_random random = test_random_seeded(seed);
        invent(&scene, &random);
        double expected[FLOWS] = {0}, actual[FLOWS] = {0};
        time_plainly(&scene, expected);
        congested += time_incrementally(&scene, actual);
        for (size_t f = 0; f < scene.flow_count; f++)
            if (!(fabs(actual[f] - expected[f]) < 1e-7 * expected[f]))
                fail_msg("seed %u: flow %zu ends at %.12g, not %.12g", seed, f, actual[f], expected[f]);
    }
    assert_true(congested > TRIALS / 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(agrees_with_filling_from_scratch)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
