/* Describes the collectives that are not inline: gathers, scatters, all-to-alls, scans, and those between neighbours.
 */
#include "mpi/collective.h"
#include "mpi/topology.h"

SH_INLINE sh_collective *shape_of(sh_mpi_collective *draft) { return &draft->operation.arguments.shape; }

/* `blocks` blocks of `count` items each. */
SH_INLINE shoal_status even(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_direction direction,
                            const sh_mpi_blocks *given, int blocks) {
    return sh_mpi_describe_blocks(call, draft, direction, given->buffer, given->count, given->type, blocks);
}

/* A block for each peer, in the form that the kind takes. */
SH_INLINE shoal_status for_peers(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_direction direction,
                                 const sh_mpi_blocks *given, bool own) {
    int peers = draft->comm->peers;
    return own ? sh_mpi_describe_each_block(call, draft, direction, given, peers)
               : even(call, draft, direction, given, peers);
}

/* The member's side in `direction`, where the other has been described and holds a block of its own too. */
SH_INLINE shoal_status own_side(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_direction direction,
                                const sh_mpi_blocks *given, int blocks) {
    sh_collective *shape = shape_of(draft);
    const sh_operand *other = sh_mpi_operand(draft, direction == SH_MPI_INPUT ? SH_MPI_OUTPUT : SH_MPI_INPUT);
    size_t expected = shape->bytes = other->blocks ? other->blocks[draft->comm->rank].bytes : shape->bytes;
    if (given->buffer == sh_mpi_abi.in_place) {
        shape->in_place = true;
        sh_mpi_operand(draft, direction)->signature = other->signature;
        return SHOAL_OK;
    }
    SH_TRY(even(call, draft, direction, given, blocks));
    /* The input's signature speaks for the call, and what is received packed may be of any type. */
    if (other->signature.element == SH_ELEMENT_PACKED) sh_mpi_operand(draft, direction)->signature = other->signature;
    if (SH_LIKELY(shape->bytes == expected)) return SHOAL_OK;
    size_t sent = direction == SH_MPI_INPUT ? shape->bytes : expected, received = shape->bytes + expected - sent;
    return sh_mpi_fail(call, sent > received ? MPI_ERR_TRUNCATE : MPI_ERR_COUNT,
                       "this rank sends a block of %zu bytes to itself, and receives it as %zu", sent, received);
}

/* A gather or a scatter: the root has `many` blocks, and each leaf has `one`. */
SH_INLINE shoal_status rooted(sh_mpi_call *call, sh_mpi_collective *draft, sh_kind kind, const sh_mpi_blocks *one,
                              const sh_mpi_blocks *many, int root) {
    bool gathers = kind == SH_GATHER || kind == SH_GATHERV;
    sh_mpi_direction at_leaf = gathers ? SH_MPI_INPUT : SH_MPI_OUTPUT, at_root = gathers ? SH_MPI_OUTPUT : SH_MPI_INPUT;
    sh_mpi_role role;
    shape_of(draft)->kind = kind;
    SH_TRY(sh_mpi_describe_root(call, draft, root, &role));
    if (role.root) SH_TRY(for_peers(call, draft, at_root, many, many->form != SH_MPI_EVEN));
    if (!role.leaf) return SHOAL_OK;
    return role.root ? own_side(call, draft, at_leaf, one, 1) : even(call, draft, at_leaf, one, 1);
}

shoal_status sh_mpi_gather(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_blocks sent, sh_mpi_blocks received,
                           int root) {
    return rooted(call, draft, received.form == SH_MPI_EVEN ? SH_GATHER : SH_GATHERV, &sent, &received, root);
}

shoal_status sh_mpi_scatter(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_blocks sent, sh_mpi_blocks received,
                            int root) {
    return rooted(call, draft, sent.form == SH_MPI_EVEN ? SH_SCATTER : SH_SCATTERV, &received, &sent, root);
}

/* Between two sides the blocks may differ in size by direction, which only the kinds with own blocks allow. */

shoal_status sh_mpi_allgather(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_blocks sent, sh_mpi_blocks received) {
    bool two_sided = draft->comm->remote, own = two_sided || received.form != SH_MPI_EVEN;
    shape_of(draft)->kind = own ? SH_ALLGATHERV : SH_ALLGATHER;
    SH_TRY(for_peers(call, draft, SH_MPI_OUTPUT, &received, own));
    return two_sided ? even(call, draft, SH_MPI_INPUT, &sent, 1) : own_side(call, draft, SH_MPI_INPUT, &sent, 1);
}

/* One buffer may hold both directions' blocks, and one that a member only keeps may stay where it is. */
SH_COLD static shoal_status check_blocks_apart(sh_mpi_call *call, const sh_mpi_collective *draft) {
    const sh_arguments *arguments = &draft->operation.arguments;
    for (int peer = 0; peer < draft->comm->peers; peer++)
        if (peer != draft->comm->rank || draft->comm->remote)
            SH_TRY(sh_mpi_check_views_apart(call, &arguments->input.blocks[peer], &arguments->output.blocks[peer]));
    return SHOAL_OK;
}

shoal_status sh_mpi_alltoall(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_blocks sent, sh_mpi_blocks received) {
    sh_arguments *arguments = &draft->operation.arguments;
    bool two_sided = draft->comm->remote, own = two_sided || received.form != SH_MPI_EVEN;
    arguments->shape.kind = own ? SH_ALLTOALLV : SH_ALLTOALL;
    SH_TRY(for_peers(call, draft, SH_MPI_OUTPUT, &received, own));
    if (!own)
        return own_side(call, draft, SH_MPI_INPUT, &sent, draft->comm->peers) ?: sh_mpi_check_apart(call, arguments);
    if (sent.buffer != sh_mpi_abi.in_place) {
        SH_TRY(for_peers(call, draft, SH_MPI_INPUT, &sent, true));
        return sent.buffer == received.buffer ? check_blocks_apart(call, draft) : SHOAL_OK;
    }
    if (two_sided) return sh_mpi_fail(call, MPI_ERR_BUFFER, "MPI_IN_PLACE is not for an intercommunicator");
    arguments->shape.in_place = true;
    arguments->input = arguments->output;
    return SHOAL_OK;
}

/* Reductions */

shoal_status sh_mpi_scan(sh_mpi_call *call, sh_mpi_collective *draft, unsigned kind, const void *sendbuf, void *recvbuf,
                         MPI_Count count, sh_mpi_datatype *type, sh_mpi_op *op) {
    if (draft->comm->remote) return sh_mpi_fail(call, MPI_ERR_COMM, "an intercommunicator has no scans");
    bool takes = kind == SH_SCAN || draft->comm->rank > 0 || sh_mpi_is_in_place(draft, sendbuf);
    return sh_mpi_describe_reduced_block(call, draft, kind, sendbuf, recvbuf, count, type, op, true, takes);
}

/* A reduce-scatter with own blocks, whose `shares` lie in the send buffer. */
static shoal_status scatter_shares(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_blocks shares, void *recvbuf,
                                   sh_mpi_datatype *type, sh_mpi_op *op) {
    const sh_mpi_comm *comm = draft->comm;
    sh_arguments *arguments = &draft->operation.arguments;
    bool is_shared = shares.buffer == recvbuf,
         in_place = arguments->shape.in_place = sh_mpi_is_in_place(draft, shares.buffer);
    if (in_place) shares.buffer = recvbuf;
    SH_TRY(sh_mpi_describe_reduction(call, draft, SH_REDUCE_SCATTERV, type, op));
    SH_TRY(sh_mpi_describe_each_block(call, draft, SH_MPI_INPUT, &shares, comm->size));
    MPI_Count taken = shares.count;
    for (int member = 0; shares.counts.items && member < comm->size; member++)
        if (in_place || member == comm->rank) taken += sh_mpi_number(shares.counts, (size_t)member);
    SH_TRY(sh_mpi_describe_blocks(call, draft, SH_MPI_OUTPUT, recvbuf, taken, type, 1));
    arguments->shape.bytes = arguments->input.blocks[comm->rank].bytes;
    for (int member = 0; is_shared && member < comm->size; member++)
        SH_TRY(sh_mpi_check_views_apart(call, &arguments->input.blocks[member], &arguments->output.view));
    return SHOAL_OK;
}

shoal_status sh_mpi_reduce_scatter(sh_mpi_call *call, sh_mpi_collective *draft, const void *sendbuf, void *recvbuf,
                                   sh_mpi_numbers recvcounts, sh_mpi_datatype *type, sh_mpi_op *op) {
    sh_mpi_blocks shares = {.form = SH_MPI_COUNTED, .buffer = sendbuf, .type = type, .counts = recvcounts};
    return scatter_shares(call, draft, shares, recvbuf, type, op);
}

/* The two sides of an intercommunicator may differ in their counts, so they have own blocks. */
shoal_status sh_mpi_reduce_scatter_block(sh_mpi_call *call, sh_mpi_collective *draft, const void *sendbuf,
                                         void *recvbuf, MPI_Count recvcount, sh_mpi_datatype *type, sh_mpi_op *op) {
    int size = draft->comm->size;
    if (draft->comm->remote)
        return scatter_shares(call, draft, sh_mpi_blocks_alike(sendbuf, recvcount, type), recvbuf, type, op);
    bool in_place = shape_of(draft)->in_place = sh_mpi_is_in_place(draft, sendbuf);
    SH_TRY(sh_mpi_describe_reduction(call, draft, SH_REDUCE_SCATTER, type, op));
    if (!in_place) SH_TRY(sh_mpi_describe_blocks(call, draft, SH_MPI_INPUT, sendbuf, recvcount, type, size));
    SH_TRY(sh_mpi_describe_blocks(call, draft, SH_MPI_OUTPUT, recvbuf, recvcount, type, in_place ? size : 1));
    return sh_mpi_check_apart(call, &draft->operation.arguments);
}

/* Between neighbours */

shoal_status sh_mpi_neighbor_alltoall(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_blocks sent,
                                      sh_mpi_blocks received) {
    sh_mpi_topology *topology = draft->comm->topology;
    if (!topology) return sh_mpi_fail(call, MPI_ERR_TOPOLOGY, "%s has no topology", sh_mpi_comm_label(draft->comm));
    sh_collective *shape = &draft->operation.arguments.shape;
    shape->kind = SH_NEIGHBOURS;
    shape->sources = sh_mpi_list_of(topology, SH_MPI_SOURCES);
    shape->destinations = sh_mpi_list_of(topology, SH_MPI_DESTINATIONS);
    shape->source_count = topology->lengths[SH_MPI_SOURCES];
    shape->destination_count = topology->lengths[SH_MPI_DESTINATIONS];
    shape->on_grid = topology->kind == MPI_CART;
    SH_TRY(sh_mpi_describe_each_block(call, draft, SH_MPI_INPUT, &sent, shape->destination_count));
    return sh_mpi_describe_each_block(call, draft, SH_MPI_OUTPUT, &received, shape->source_count);
}

shoal_status sh_mpi_neighbor_allgather(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_blocks sent,
                                       sh_mpi_blocks received) {
    sent.form = SH_MPI_REPEATED;
    return sh_mpi_neighbor_alltoall(call, draft, sent, received);
}
