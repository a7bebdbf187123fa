#include "sim/platform/profile.h"

#include "sim/engine/clock.h"

#include <math.h>

/* The start of the repetition that a time is in, and how many of its steps have been taken by then. */
typedef struct profile_position {
    double start;
    size_t taken;
} profile_position;

static profile_position locate(const sh_profile *profile, double time) {
    time += fmax(SH_INSTANT_SECONDS, 1e-15 * time);
    profile_position at = {profile->period > 0 ? floor(time / profile->period) * profile->period : 0, 0};
    for (size_t end = profile->count; at.taken < end;) {
        size_t middle = (at.taken + end) / 2;
        if (at.start + profile->steps[middle].time <= time)
            at.taken = middle + 1;
        else
            end = middle;
    }
    return at;
}

double sh_profile_at(const sh_profile *profile, double time, double initial) {
    if (!profile || !profile->count) return initial;
    profile_position at = locate(profile, time);
    if (at.taken) return profile->steps[at.taken - 1].value;
    return at.start > 0 ? profile->steps[profile->count - 1].value : initial;
}

double sh_profile_next(const sh_profile *profile, double time) {
    if (!profile || !profile->count) return INFINITY;
    profile_position at = locate(profile, time);
    if (at.taken < profile->count) return at.start + profile->steps[at.taken].time;
    if (profile->period == 0) return INFINITY;
    return fmax(at.start + profile->period + profile->steps[0].time, nextafter(time, INFINITY));
}

double sh_profile_first_zero(const sh_profile *profile) {
    for (size_t i = 0; profile && i < profile->count; i++)
        if (profile->steps[i].value == 0) return profile->steps[i].time;
    return INFINITY;
}

/* The integral over any repetition but the first. */
static double work_a_period(const sh_profile *profile) {
    double work = 0;
    for (size_t i = 0; i < profile->count; i++) {
        double end = i + 1 < profile->count ? profile->steps[i + 1].time : profile->period + profile->steps[0].time;
        work += profile->steps[i].value * (end - profile->steps[i].time);
    }
    return work;
}

bool sh_profile_has_stopped(const sh_profile *profile, double time) {
    if (sh_profile_at(profile, time, 1) > 0) return false;
    return profile->period > 0 ? work_a_period(profile) == 0 : isinf(sh_profile_next(profile, time));
}

/* Whole repetitions are skipped at once, so the cost does not grow with the work. */
double sh_profile_stretch(const sh_profile *profile, double time, double seconds) {
    double now = time, skipped = 0;
    for (size_t steps = 1; !sh_profile_has_stopped(profile, now); steps++) {
        double scale = sh_profile_at(profile, now, 1), next = sh_profile_next(profile, now);
        if (seconds <= scale * (next - now)) return now - time + skipped + seconds / scale;
        seconds -= scale * (next - now);
        now = next;
        if (steps > 3 * profile->count) return now - time + skipped; /* the steps are too fine for so late a time */
        double work = profile->period > 0 && steps == profile->count ? work_a_period(profile) : 0;
        if (work == 0) continue;
        double rest = fmod(seconds, work);
        if (rest == 0) rest = work;
        skipped = round((seconds - rest) / work) * profile->period;
        seconds = rest;
    }
    return INFINITY;
}
