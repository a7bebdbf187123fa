/* A job that reaches beyond this host is handed over to an installed engine: srun, Hydra, PRRTE or Open MPI's launcher.
 *
 * The engine is told only where the ranks go. What it starts there is a proxy with the rest of the launch line, so that
 * the line means the same under every engine. */
#ifndef SH_CMD_ENGINE_H
#define SH_CMD_ENGINE_H

#include "launch.h"

/* Chooses the engine, and makes its command line and this process's environment ready for it. It says
 * how much input the engine can be given at a time, or zero for any amount. */
shoal_status sh_engine_prepare(const sh_launch *launch, sh_words *line, size_t *input_block_bytes);

#endif
