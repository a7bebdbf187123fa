/* A collective's function only describes it to the core, in a draft. Its wrapper opens the draft, and then runs it or
 * makes a request of it, so one description serves the blocking, nonblocking and persistent calls. */
#ifndef SH_MPI_COLLECTIVE_H
#define SH_MPI_COLLECTIVE_H

#include "mpi/request.h"

/* Zeros to copy, since a compiler would clear so many with a string instruction that is slow to start. */
extern __attribute__((visibility("hidden"))) const sh_collective sh_mpi_blank_shape;

/* Starts an empty description, and returns `draft`. */
SH_INLINE sh_mpi_collective *sh_mpi_collective_open(sh_mpi_collective *draft, sh_mpi_comm *comm) {
    sh_arguments *arguments = &draft->operation.arguments;
    arguments->shape = sh_mpi_blank_shape;
    arguments->input = (sh_operand){0};
    arguments->output = (sh_operand){0};
    arguments->reducer = NULL;
    draft->block_counts[0] = draft->block_counts[1] = 0;
    draft->comm = comm;
    return draft;
}

/* The same inside a new request. */
SH_INLINE sh_mpi_collective *sh_mpi_collective_create(sh_mpi_comm *comm) {
    return sh_mpi_collective_open(&sh_mpi_request_create(NULL, NULL)->collective, comm);
}

/* For a failure, for own blocks, and where another thread could free a datatype or an operator meanwhile. */
shoal_status sh_mpi_collective_run_slowly(sh_mpi_call *call, sh_mpi_collective *draft, shoal_status described);

/* These end a description, given how it came out. */
SH_INLINE shoal_status sh_mpi_collective_run(sh_mpi_call *call, sh_mpi_collective *draft, shoal_status described) {
    if (SH_UNLIKELY(described != SHOAL_OK || call->lock || draft->block_counts[0] || draft->block_counts[1]))
        return sh_mpi_collective_run_slowly(call, draft, described);
    return sh_operation_run(&draft->operation, draft->comm->group, &call->caller);
}

shoal_status sh_mpi_collective_launch(sh_mpi_call *call, sh_mpi_collective *collective, shoal_status described,
                                      bool persistent, sh_mpi_request **request);

/* Parts of a description */

typedef enum sh_mpi_direction { SH_MPI_INPUT, SH_MPI_OUTPUT } sh_mpi_direction;

SH_INLINE sh_operand *sh_mpi_operand(sh_mpi_collective *draft, sh_mpi_direction direction) {
    return direction == SH_MPI_INPUT ? &draft->operation.arguments.input : &draft->operation.arguments.output;
}

/* The operand is `blocks` blocks of `count` items, end to end. The size of one goes in the shape. */
SH_INLINE shoal_status sh_mpi_describe_blocks(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_direction direction,
                                              const void *buffer, MPI_Count count, const sh_mpi_datatype *type,
                                              int blocks) {
    MPI_Count total = count;
    if (count > 0 && __builtin_mul_overflow(count, blocks, &total))
        return sh_mpi_fail(call, MPI_ERR_COUNT, "%d blocks of %ld items do not fit in memory", blocks, count);
    SH_TRY(sh_mpi_check_buffer(call, buffer, total, type));
    sh_operand *operand = sh_mpi_operand(draft, direction);
    operand->view = sh_view_of(buffer, (size_t)total, type->layout);
    operand->signature = type->layout->signature;
    draft->operation.arguments.shape.bytes = (size_t)count * type->layout->bytes;
    return SHOAL_OK;
}

/* How a program lays out blocks that may differ. */
struct sh_mpi_blocks {
    enum {
        SH_MPI_EVEN,     /* `count` items each, end to end */
        SH_MPI_REPEATED, /* the same `count` items every time */
        SH_MPI_COUNTED,  /* `counts`, end to end */
        SH_MPI_V,        /* `counts` at `displacements` in extents */
        SH_MPI_W         /* `counts` of `types` at `displacements` in bytes */
    } form;
    const void *buffer;
    MPI_Count count;
    const sh_mpi_datatype *type;
    sh_mpi_numbers counts, displacements;
    const sh_mpi_handles *types;
};

SH_INLINE sh_mpi_blocks sh_mpi_blocks_alike(const void *buffer, MPI_Count count, const sh_mpi_datatype *type) {
    return (sh_mpi_blocks){.form = SH_MPI_EVEN, .buffer = buffer, .count = count, .type = type};
}

SH_INLINE sh_mpi_blocks sh_mpi_blocks_placed(const void *buffer, sh_mpi_numbers counts, sh_mpi_numbers displacements,
                                             const sh_mpi_datatype *type) {
    return (sh_mpi_blocks){SH_MPI_V, buffer, 0, type, counts, displacements, NULL};
}

SH_INLINE sh_mpi_blocks sh_mpi_blocks_typed(const void *buffer, sh_mpi_numbers counts, sh_mpi_numbers displacements,
                                            const sh_mpi_handles *types) {
    return (sh_mpi_blocks){SH_MPI_W, buffer, 0, NULL, counts, displacements, types};
}

/* The operand is `blocks` own blocks. */
shoal_status sh_mpi_describe_each_block(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_direction direction,
                                        const sh_mpi_blocks *given, int blocks);

/* What a member is to a rooted call. In an intracommunicator the root is both; with two sides, its companions are
 * neither. */
typedef struct sh_mpi_role {
    bool root, leaf;
} sh_mpi_role;

SH_INLINE shoal_status sh_mpi_describe_root(sh_mpi_call *call, sh_mpi_collective *draft, int root, sh_mpi_role *role) {
    const sh_mpi_comm *comm = draft->comm;
    int *described = &draft->operation.arguments.shape.root;
    if (SH_LIKELY((unsigned)root < (unsigned)comm->peers)) {
        *described = comm->first_peer + root;
        *role = (sh_mpi_role){.root = root == comm->rank && !comm->remote, .leaf = true};
    } else if (comm->remote && (root == MPI_ROOT || root == MPI_PROC_NULL)) {
        *described = root == MPI_ROOT ? comm->group->position : SH_NOBODY;
        *role = (sh_mpi_role){.root = root == MPI_ROOT};
    } else {
        return sh_mpi_fail_rank(call, comm, MPI_ERR_ROOT, "root", root);
    }
    return SHOAL_OK;
}

/* Refuses one buffer that is given for both input and output. */
SH_INLINE shoal_status sh_mpi_check_views_apart(sh_mpi_call *call, const sh_view *input, const sh_view *output) {
    if (SH_LIKELY(input->base != output->base || !input->bytes || !output->bytes || input->layout != output->layout))
        return SHOAL_OK;
    return sh_mpi_fail(call, MPI_ERR_BUFFER, "the send and receive buffers are the same; pass MPI_IN_PLACE for that");
}

SH_INLINE shoal_status sh_mpi_check_apart(sh_mpi_call *call, const sh_arguments *arguments) {
    return sh_mpi_check_views_apart(call, &arguments->input.view, &arguments->output.view);
}

SH_INLINE shoal_status sh_mpi_describe_reduction(sh_mpi_call *call, sh_mpi_collective *draft, sh_kind kind,
                                                 sh_mpi_datatype *type, sh_mpi_op *op) {
    sh_arguments *arguments = &draft->operation.arguments;
    arguments->shape.kind = kind;
    arguments->input.signature = arguments->output.signature = type->layout->signature;
    return sh_mpi_kernel_find(call, op, type, &draft->reduction, &arguments->reducer);
}

SH_INLINE bool sh_mpi_is_in_place(const sh_mpi_collective *draft, const void *sendbuf) {
    return sendbuf == sh_mpi_abi.in_place && !draft->comm->remote;
}

/* A reduction in which the member gives a block, takes one, or both. */
SH_INLINE shoal_status sh_mpi_describe_reduced_block(sh_mpi_call *call, sh_mpi_collective *draft, sh_kind kind,
                                                     const void *sendbuf, void *recvbuf, MPI_Count count,
                                                     sh_mpi_datatype *type, sh_mpi_op *op, bool gives, bool takes) {
    sh_arguments *arguments = &draft->operation.arguments;
    SH_TRY(sh_mpi_describe_reduction(call, draft, kind, type, op));
    if (takes) SH_TRY(sh_mpi_describe_blocks(call, draft, SH_MPI_OUTPUT, recvbuf, count, type, 1));
    arguments->shape.in_place = takes && sh_mpi_is_in_place(draft, sendbuf);
    if (!gives || arguments->shape.in_place) return SHOAL_OK;
    return sh_mpi_describe_blocks(call, draft, SH_MPI_INPUT, sendbuf, count, type, 1)
               ?: sh_mpi_check_apart(call, arguments);
}

/* The collectives that must be inline */

SH_INLINE shoal_status sh_mpi_barrier(sh_mpi_call *call, sh_mpi_collective *draft) {
    draft->operation.arguments.shape.kind = SH_BARRIER;
    return SHOAL_OK;
}

SH_INLINE shoal_status sh_mpi_bcast(sh_mpi_call *call, sh_mpi_collective *draft, void *buffer, MPI_Count count,
                                    const sh_mpi_datatype *type, int root) {
    sh_mpi_role role;
    draft->operation.arguments.shape.kind = SH_BROADCAST;
    SH_TRY(sh_mpi_describe_root(call, draft, root, &role));
    return role.root || role.leaf ? sh_mpi_describe_blocks(call, draft, SH_MPI_OUTPUT, buffer, count, type, 1)
                                  : SHOAL_OK;
}

SH_INLINE shoal_status sh_mpi_reduce(sh_mpi_call *call, sh_mpi_collective *draft, const void *sendbuf, void *recvbuf,
                                     MPI_Count count, sh_mpi_datatype *type, sh_mpi_op *op, int root) {
    sh_mpi_role role;
    draft->operation.arguments.shape.kind = SH_REDUCE;
    SH_TRY(sh_mpi_describe_root(call, draft, root, &role));
    if (!role.root && !role.leaf) return SHOAL_OK;
    return sh_mpi_describe_reduced_block(call, draft, SH_REDUCE, sendbuf, recvbuf, count, type, op, role.leaf,
                                         role.root);
}

SH_INLINE shoal_status sh_mpi_allreduce(sh_mpi_call *call, sh_mpi_collective *draft, const void *sendbuf, void *recvbuf,
                                        MPI_Count count, sh_mpi_datatype *type, sh_mpi_op *op) {
    return sh_mpi_describe_reduced_block(call, draft, SH_ALLREDUCE, sendbuf, recvbuf, count, type, op, true, true);
}

#endif
