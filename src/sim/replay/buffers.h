/* The shared collective buffers of a group's members on one host, under Shoal's own collectives: who has published and
 * retired which round. plan/plan.h gives the rules. Each of the functions that return a bool either succeeds, or has
 * the member watch another, whose next move rouses it to ask again. */
#ifndef SH_SIM_REPLAY_BUFFERS_H
#define SH_SIM_REPLAY_BUFFERS_H

#include "base/limits.h"
#include "sim/replay/world.h"

/* Rounds here are counted over all plans, and `published` and `retired` are one past the last such round. */
typedef struct sh_sim_buffer {
    int rank; /* in the job */
    uint64_t base, published, retired;
    uint64_t retired_by_all;         /* at least */
    struct sh_sim_buffer *companion; /* the next on its host, in a ring */
    struct sh_sim_buffer *watched, *first_watcher, *next_watcher;
    struct sh_sim_buffer_lease {
        uint64_t round;
        size_t bytes;
    } * slots; /* a ring of those that not all are known to have retired */
    uint64_t first_slot, end_slot;
    size_t slot_bytes;
} sh_sim_buffer;

/* Places a team of the group's size as a job on this platform would, and gives it buffers where members share memory.
 * A null group is the first ranks of the job. */
void sh_placed_group_init(sh_placed_group *placed, sh_world *world, int size, const sh_recorded_group *group);
void sh_placed_group_destroy(sh_placed_group *placed);

/* Rounds count from zero in each plan. */
static inline void sh_sim_buffer_begin_plan(sh_sim_buffer *own) { own->base = own->retired; }

bool sh_sim_buffer_reserve(sh_world *world, sh_sim_buffer *own, uint32_t round, size_t bytes);
bool sh_sim_buffer_await(sh_sim_buffer *own, sh_sim_buffer *other, uint32_t round);
void sh_sim_buffer_publish(sh_world *world, sh_sim_buffer *own, uint32_t round);
void sh_sim_buffer_retire(sh_world *world, sh_sim_buffer *own, uint32_t round);

#endif
