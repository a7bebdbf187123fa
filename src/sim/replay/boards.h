/* The boards that a group's members on one host share under Shoal's own collectives: who has published and retired
 * which round. plan/plan.h gives the rules. Each of the functions that return a bool either succeeds, or has the member
 * watch another, whose next move rouses it to ask again. */
#ifndef SH_SIM_REPLAY_BOARDS_H
#define SH_SIM_REPLAY_BOARDS_H

#include "base/limits.h"
#include "sim/replay/world.h"

/* Rounds here are counted over all plans, and `published` and `retired` are one past the last such round. */
typedef struct sh_board {
    int rank; /* in the job */
    uint64_t base, published, retired;
    uint64_t retired_by_all;    /* at least */
    struct sh_board *companion; /* the next on its host, in a ring */
    struct sh_board *watched, *first_watcher, *next_watcher;
    struct sh_board_lease {
        uint64_t round;
        size_t bytes;
    } * slots; /* a ring of those that not all are known to have retired */
    uint64_t first_slot, end_slot;
    size_t slot_bytes;
} sh_board;

/* Places a team of the group's size as a job on this platform would, and gives it boards where members share memory.
 * A null group is the first ranks of the job. */
void sh_circle_init(sh_circle *circle, sh_world *world, int size, const sh_recorded_group *group);
void sh_circle_destroy(sh_circle *circle);

/* Rounds count from zero in each plan. */
static inline void sh_board_begin_plan(sh_board *own) { own->base = own->retired; }

bool sh_board_reserve(sh_world *world, sh_board *own, uint32_t round, size_t bytes);
bool sh_board_await(sh_board *own, sh_board *other, uint32_t round);
void sh_board_publish(sh_world *world, sh_board *own, uint32_t round);
void sh_board_retire(sh_world *world, sh_board *own, uint32_t round);

#endif
