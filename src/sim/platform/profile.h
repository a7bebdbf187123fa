/* A value that changes over time in steps, such as a host's speed under outside load. It may repeat for ever. */
#ifndef SH_SIM_PLATFORM_PROFILE_H
#define SH_SIM_PLATFORM_PROFILE_H

#include "base/compiler.h"

typedef struct sh_profile {
    struct sh_profile_step {
        double time, value;
    } * steps; /* in order of time */
    size_t count, capacity;
    double period; /* zero unless it repeats */
} sh_profile;

/* A profile may be null, and then never changes anything. A step counts from an instant before its time, since events
 * that are so close fire together. */

/* Before the first step the value is `initial`. */
double sh_profile_at(const sh_profile *profile, double time, double initial);

/* The time of the next step, or infinity. */
double sh_profile_next(const sh_profile *profile, double time);

/* When it is first zero, or infinity. */
double sh_profile_first_zero(const sh_profile *profile);

/* Whether it is zero from this time on. */
bool sh_profile_has_stopped(const sh_profile *profile, double time);

/* How long `seconds` of work at full speed take from `time` on, where the profile scales the speed. It is infinite if
 * they never end. */
double sh_profile_stretch(const sh_profile *profile, double time, double seconds);

#endif
