/* All that is learnt of a run for its report. */
#ifndef SH_CMD_REPORT_STUDY_H
#define SH_CMD_REPORT_STUDY_H

#include "path.h"
#include "timeline.h"
#include "traffic.h"

enum { SH_TWICE_THE_BANDWIDTH, SH_HALF_THE_LATENCY, SH_PERFECT_BALANCE, SH_TRIALS };

/* A replay with one thing changed. */
typedef struct sh_trial {
    const char *name;
    double makespan; /* negative if it failed, */
    char *failure;   /* for this reason */
} sh_trial;

typedef struct sh_study {
    const sh_scenario *scenario;
    const sh_outcome *outcome;
    size_t ranks;
    sh_timeline predicted, measured; /* the second is zeroed unless the run was recorded */
    sh_path path;
    sh_traffic traffic;
    sh_trial trials[SH_TRIALS];
} sh_study;

/* findings.c: an array of plain sentences. The first says what limits the run. */
json_t *sh_findings_of(const sh_study *study);

/* measured.c: fills in a recording's measured timeline. There a call counts as SH_TRANSFERRING, whether it waits
 * or not, and SH_WAITING is time in the queue for a core. */
shoal_status sh_measure(sh_study *study, sh_window window);

/* What was run, where and when. */
json_t *sh_job_json(const sh_recording *recording);

#endif
