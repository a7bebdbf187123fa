/* Under Hydra, a rank of a job that survives runs as the child of a keeper, which hides its death from the engine.
 * Hydra would otherwise kill its neighbours, whatever it has been told. */
#ifndef SH_CMD_KEEPER_H
#define SH_CMD_KEEPER_H

#include "program.h"

/* Runs the rank's program, which has SH_KEEPER_VARIABLE set to `reports[1]`, and returns the code to exit with. */
int sh_keep(const sh_executable *executable, const int reports[2]);

#endif
