/* SimGrid's --cfg options, and Shoal's own, which set the constants of the timing model. */
#ifndef SH_SIM_READERS_CONFIG_H
#define SH_SIM_READERS_CONFIG_H

#include "sim/platform/model.h"

/* Refuses by name an option that is unknown, or that would change the time and is not modelled. */
shoal_status sh_model_set(sh_model *model, const char *name, const char *value);

/* Why an option that has been set cannot change this replay, or null if it can. The model is settled. */
const char *sh_model_why_unused(const sh_model *model, sh_workload workload, const char *name);

#endif
