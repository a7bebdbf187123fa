/* All that a replay needs, read from what a user names: the platform, the model, the traces and each rank's host. */
#ifndef SH_SIM_SCENARIO_H
#define SH_SIM_SCENARIO_H

#include "sim/platform.h"
#include "sim/traces.h"

/* Null or zero for what is not given. It outlives the scenario. */
typedef struct sh_inputs {
    const char *platform, *cluster; /* exactly one of them */
    const char *hostfile, *deployment;
    int ranks;
    const char **traces, **options; /* an option is NAME:VALUE, or several with spaces between */
    size_t trace_count, option_count;
    bool shoal_collectives, keeps_text;
} sh_inputs;

/* A <process> of a deployment. */
typedef struct sh_process {
    char *name, *trace;
    int host;
    size_t line;
} sh_process;

typedef struct sh_scenario {
    sh_platform platform;
    sh_model model;
    sh_traces traces;
    int *hosts; /* points of the platform: in the end one for each rank */
    size_t host_count, host_capacity;

    sh_process *processes;
    size_t process_count, process_capacity;
    sh_names actors;
    const char **actor_names;
} sh_scenario;

/* Destroy it whatever this returns. It must not be moved. */
shoal_status sh_scenario_load(sh_scenario *scenario, const sh_inputs *inputs);
void sh_scenario_destroy(sh_scenario *scenario);

#endif
