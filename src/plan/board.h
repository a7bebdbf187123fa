/* The plans for members that share one host and have boards. */
#ifndef SH_PLAN_BOARD_H
#define SH_PLAN_BOARD_H

#include "plan/plan.h"

/* All of them, ended by a null. */
extern const sh_algorithm *const sh_board_algorithms[];

/* The best of them for the call, or null where none applies or messages do better. */
const sh_algorithm *sh_board_select(const sh_collective *call);

#endif
