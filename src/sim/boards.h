/* The boards that ranks on one host share under Shoal's own collectives: who has published and retired which round.
 * plan/plan.h gives the rules. Each of the functions that return a bool either succeeds, or stops the actor until
 * another has moved, when it must ask again. */
#ifndef SH_SIM_BOARDS_H
#define SH_SIM_BOARDS_H

#include "sim/world.h"

#define SH_SIM_BOARD_BYTES SH_MIB

enum { SH_SIM_BOARD_ROUNDS = 64 };

void sh_boards_init(sh_world *world);

/* Rounds count from zero in each plan. */
void sh_board_begin_plan(sh_world *world, const sh_actor *actor);

bool sh_board_reserve(sh_world *world, sh_actor *actor, uint32_t round, size_t bytes);
bool sh_board_await(sh_world *world, sh_actor *actor, int owner, uint32_t round);
void sh_board_publish(sh_world *world, const sh_actor *actor, uint32_t round);
void sh_board_retire(sh_world *world, const sh_actor *actor, uint32_t round);

/* The rank whose board the actor waits on, or SH_NOBODY. */
int sh_board_watched(const sh_world *world, const sh_actor *actor);

#endif
