/* Chooses an algorithm, from only what all members know alike: never from the rank, from `in_place`, or from the size
 * of a member's own block. The thresholds are in tuning.h. */
#include "plan/algorithms.h"
#include "plan/shared_buffer.h"

static bool idle_applies(const sh_collective *call) { return sh_kind_has_root(call->kind) && call->root == SH_NOBODY; }

static sh_advance emit_nothing(sh_plan *plan, sh_steps *steps) {
    (void)plan, (void)steps;
    return SH_FINISHED;
}

/* For the root's companions where there are two sides. */
static const sh_algorithm idle = {"idle", idle_applies, NULL, emit_nothing};

const sh_algorithm *const sh_message_algorithms[] = {
    &sh_flat_tree,
    &sh_binomial_tree,
    &sh_binary_tree,
    &sh_chain,
    &sh_given_tree,
    &sh_star,
    &sh_bundled_tree,
    &sh_dissemination,
    &sh_doubling_allreduce,
    &sh_doubling_scan,
    &sh_chain_scan,
    &sh_circulant,
    &sh_ring,
    &sh_ring_allreduce,
    &sh_pairwise,
    &sh_pairwise_reduce,
    &sh_bruck,
    &sh_neighbours,
    &sh_through_root,
    &sh_across_sides,
    &sh_by_hosts,
    &idle,
    NULL,
};

static const sh_algorithm *or_else(const sh_collective *call, const sh_algorithm *best, const sh_algorithm *fallback) {
    return best->applies(call) ? best : fallback;
}

/* Each level costs oversubscribed ranks a turn on their cores, which outweighs all but long transfers between hosts. */
static bool shuns_levels(const sh_collective *call) {
    const sh_team *team = call->team;
    if (!team->oversubscribed || team->size <= 2 || team->size > SH_OVERSUBSCRIBED_FLAT_MEMBERS) return false;
    return !team->host_of || call->bytes <= SH_SHORT_VECTOR_BYTES;
}

/* A chain moves the least, but takes a chunk's time a member to fill. */
static const sh_algorithm *select_tree(const sh_collective *call) {
    int places = sh_places(call);
    if (call->team->size <= 2 || shuns_levels(call)) return &sh_flat_tree;
    if (call->bytes <= SH_SHORT_VECTOR_BYTES)
        return places <= SH_FLAT_MEMBERS ? &sh_flat_tree : or_else(call, &sh_binomial_tree, &sh_flat_tree);
    if (call->bytes / SH_RELAY_CHUNK_BYTES >= (size_t)places && sh_chain.applies(call)) return &sh_chain;
    return or_else(call, &sh_binary_tree, &sh_flat_tree);
}

static bool bundles(const sh_collective *call, size_t short_bytes) {
    return call->bytes <= short_bytes && sh_places(call) > SH_DIRECT_MEMBERS && !shuns_levels(call);
}

/* Stages do not nest, so the leaders of hosts, who are never oversubscribed or reproducible, must not go through a
 * root. */
static const sh_algorithm *select_allreduce(const sh_collective *call) {
    size_t size = (size_t)call->team->size;
    if (call->bytes <= (size <= 2 ? SH_SHORT_PAIR_VECTOR_BYTES : SH_SHORT_VECTOR_BYTES))
        return shuns_levels(call) ? &sh_through_root : or_else(call, &sh_doubling_allreduce, &sh_through_root);
    if (shuns_levels(call)) return &sh_pairwise_reduce;
    size_t least_share_bytes = size > 2 ? SH_LEAST_RING_SHARE_BYTES : SH_LEAST_PAIR_RING_SHARE_BYTES;
    bool fills_links = call->team->hosts > 1 && call->bytes / size >= least_share_bytes;
    if (fills_links && sh_ring_allreduce.applies(call)) return &sh_ring_allreduce;
    bool has_short_shares = call->bytes / size <= SH_SHORT_BLOCK_BYTES && sh_may_regroup(call);
    return or_else(call, &sh_circulant, has_short_shares ? &sh_doubling_allreduce : &sh_pairwise_reduce);
}

static const sh_algorithm *select_scan(const sh_collective *call) {
    size_t places = (size_t)sh_places(call);
    bool fills_chain =
        places > 2 && call->bytes * (size_t)sh_doublings(sh_places(call)) >= places * SH_RELAY_CHUNK_BYTES;
    return fills_chain ? &sh_chain_scan : or_else(call, &sh_doubling_scan, &sh_chain_scan);
}

static bool fills_ring(const sh_collective *call) {
    size_t size = (size_t)call->team->size;
    size_t bytes = call->kind == SH_ALLGATHER ? call->bytes * size : sh_total_bytes(call->output_bytes, (int)size);
    return bytes > sh_max(SH_SHORT_RESULT_BYTES, size * SH_SHORT_BLOCK_BYTES);
}

static const sh_algorithm *select_allgather(const sh_collective *call) {
    const sh_team *team = call->team;
    if (!sh_is_among_equals(call)) return &sh_pairwise;
    if (team->placement && fills_ring(call)) return &sh_ring;
    return call->kind == SH_ALLGATHERV || team->size <= 2 || shuns_levels(call) ? &sh_pairwise : &sh_circulant;
}

static const sh_algorithm *select_reduce_scatter(const sh_collective *call) {
    if (call->kind == SH_REDUCE_SCATTERV || !bundles(call, SH_SHORT_BLOCK_BYTES)) return &sh_pairwise_reduce;
    return or_else(call, &sh_circulant, &sh_through_root);
}

static const sh_algorithm *select_one_level(const sh_collective *call) {
    switch (call->kind) {
    case SH_BARRIER: return shuns_levels(call) ? or_else(call, &sh_through_root, &sh_dissemination) : &sh_dissemination;
    case SH_BROADCAST:
    case SH_REDUCE: return select_tree(call);
    case SH_ALLREDUCE: return select_allreduce(call);
    case SH_SCAN:
    case SH_EXSCAN: return select_scan(call);
    case SH_SCATTER:
    case SH_GATHER: return bundles(call, SH_SHORT_BLOCK_BYTES) ? &sh_bundled_tree : &sh_flat_tree;
    case SH_SCATTERV:
    case SH_GATHERV: return or_else(call, &sh_star, &sh_flat_tree);
    case SH_ALLGATHER:
    case SH_ALLGATHERV: return select_allgather(call);
    case SH_ALLTOALL:
        return bundles(call, SH_SHORT_EXCHANGE_BYTES) ? or_else(call, &sh_bruck, &sh_pairwise) : &sh_pairwise;
    case SH_ALLTOALLV: return &sh_pairwise;
    case SH_REDUCE_SCATTER:
    case SH_REDUCE_SCATTERV: return select_reduce_scatter(call);
    default: return &sh_neighbours;
    }
}

/* Long blocks cross the network once anyway, and going through leaders would only copy them. */
static bool gains_from_leaders(const sh_collective *call) {
    if (call->kind == SH_SCATTER || call->kind == SH_GATHER) return call->bytes <= SH_SHORT_BLOCK_BYTES;
    return call->kind != SH_ALLGATHER || !fills_ring(call);
}

const sh_algorithm *sh_plan_select(const sh_collective *call) {
    const sh_team *team = call->team;
    bool automatic = call->fan_out == SH_FAN_OUT_AUTOMATIC;
    if (automatic && team->buffer_bytes && !team->host_of && !team->first_side) {
        const sh_algorithm *in_shared_buffers = sh_shared_select(call);
        if (in_shared_buffers) return in_shared_buffers;
    }
    if (idle_applies(call)) return &idle;
    if (team->first_side && sh_across_sides.applies(call)) return &sh_across_sides;
    if (!automatic && sh_kind_has_root(call->kind)) return or_else(call, &sh_given_tree, &sh_flat_tree);
    if ((!automatic || call->coordinator) && sh_through_root.applies(call)) return &sh_through_root;
    if (team->placement && sh_by_hosts.applies(call) && gains_from_leaders(call)) return &sh_by_hosts;
    return select_one_level(call);
}
