/* A recording, as a source of tasks. Every event is checked before the replay starts. A task of computing has
 * nanoseconds for its amount, and the others that come from an event point to it. */
#ifndef SH_SIM_READERS_RECORDED_H
#define SH_SIM_READERS_RECORDED_H

#include "sim/readers/source.h"
#include "trace/reader.h"

typedef struct sh_recorded {
    sh_task_source source;
    const char *folder;
    sh_recording *recording;
    struct sh_playing *playings; /* by rank */
} sh_recorded;

/* Destroy it whatever this returns. A zeroed one may be destroyed too. */
shoal_status sh_recorded_open(sh_recorded *recorded, const char *folder);
void sh_recorded_destroy(sh_recorded *recorded);

sh_task_type sh_task_type_of(const sh_event *event);

#endif
