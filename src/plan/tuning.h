/* Every threshold of the plans that use messages. They follow from where cost lines cross for a network on which a
 * message costs as much as 16 to 64 KiB of data; docs/collectives.md has the reasons. */
#ifndef SH_PLAN_TUNING_H
#define SH_PLAN_TUNING_H

enum {
    /* A member starts transfers with this many peers before it waits. */
    SH_WINDOW_PEERS = 32,

    /* A chunk that is passed on: the pipeline takes one chunk's time a level to fill. */
    SH_RELAY_CHUNK_BYTES = 128 << 10,
    /* A chunk that is only reduced: long beside a message's cost, yet still in the cache when it is used. */
    SH_REDUCE_CHUNK_BYTES = 512 << 10,
    /* The chunks of all members together, unless each would then be shorter than the least. */
    SH_SEGMENT_BYTES = 16 << 20,
    SH_LEAST_CHUNK_BYTES = 4 << 10,

    /* A host's share of one segment of an allreduce on a ring, and the least for which the ring's many steps pay. On
     * three hosts at 200 Mbit/s, 16 MiB took 1.0 s on a ring with shares of 0.25 to 6 MiB, and 1.1 to 1.9 s circulant.
     */
    SH_RING_SHARE_BYTES = 1 << 20,
    SH_LEAST_RING_SHARE_BYTES = 256 << 10,
    /* Two hosts have no ring to fill, and take it only for a vector that is too long for the caches, with shares that
     * stay in them. Over loopback, 16 MiB took 11 ms that way and 14.6 ms circulant. */
    SH_PAIR_RING_SHARE_BYTES = 256 << 10,
    SH_LEAST_PAIR_RING_SHARE_BYTES = 2 << 20,

    /* A root serves this many members by itself as fast as a tree would, and more where each level costs a turn. */
    SH_FLAT_MEMBERS = 4,
    SH_OVERSUBSCRIBED_FLAT_MEMBERS = 64,
    /* Up to this many members exchange blocks directly, however small. */
    SH_DIRECT_MEMBERS = 8,

    /* Up to here a vector goes whole in the fewest rounds; past it, the least volume wins. */
    SH_SHORT_VECTOR_BYTES = 32 << 10,
    /* Between two members both ways move the same bytes, and halving saves only half the reducing. */
    SH_SHORT_PAIR_VECTOR_BYTES = 512 << 10,
    /* Up to here blocks travel in bundles through other members; past it, each goes straight to its owner. */
    SH_SHORT_BLOCK_BYTES = 2 << 10,
    /* The same for an all-to-all, where bundling moves each block about log2(members) / 2 times. */
    SH_SHORT_EXCHANGE_BYTES = 256,
    /* Up to here a host's leader collects an allgather's whole result before its companions get any. */
    SH_SHORT_RESULT_BYTES = 512 << 10,
};

#endif
