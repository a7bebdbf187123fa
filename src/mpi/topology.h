/* The topology of a communicator. It never changes, and is one block of memory, released with free. Ranks are never
 * reordered. */
#ifndef SH_MPI_TOPOLOGY_H
#define SH_MPI_TOPOLOGY_H

#include "mpi/comm.h"

/* Its lists of integers. */
typedef enum sh_mpi_list {
    SH_MPI_SOURCES, /* this rank's neighbours, with SH_NOBODY for MPI_PROC_NULL */
    SH_MPI_DESTINATIONS,
    SH_MPI_DIMENSIONS = 2, /* of a grid */
    SH_MPI_PERIODS,
    SH_MPI_INDEX = 2, /* of a graph */
    SH_MPI_EDGES,
    SH_MPI_SOURCE_WEIGHTS = 2, /* of a distributed graph that has them */
    SH_MPI_DESTINATION_WEIGHTS,
    SH_MPI_LISTS
} sh_mpi_list;

struct sh_mpi_topology {
    size_t bytes;
    int kind; /* MPI_CART, MPI_GRAPH or MPI_DIST_GRAPH */
    bool weighted;
    int lengths[SH_MPI_LISTS];
    int items[];
};

static inline int *sh_mpi_list_of(sh_mpi_topology *topology, sh_mpi_list list) {
    int *items = topology->items;
    for (sh_mpi_list before = 0; before < list; before++) items += topology->lengths[before];
    return items;
}

/* Gives the communicator a topology. A list with null `contents` is left for the caller to fill. */
void sh_mpi_topology_attach(sh_mpi_comm *comm, int kind, const int lengths[SH_MPI_LISTS],
                            const int *const contents[SH_MPI_LISTS]);

/* Fails unless the communicator has a topology of this kind. */
shoal_status sh_mpi_check_topology(sh_mpi_call *call, const sh_mpi_comm *comm, int kind);

/* Copies as much of a list as the program's array has room for. */
shoal_status sh_mpi_list_give(sh_mpi_call *call, sh_mpi_topology *topology, sh_mpi_list list, int room, int *array);

/* For a topology of `nodes` ranks, which are the first of its parent's, in their order. */
shoal_status sh_mpi_check_nodes(sh_mpi_call *call, const sh_mpi_comm *parent, int64_t nodes);
sh_mpi_comm *sh_mpi_comm_of_first(const sh_mpi_call *call, sh_mpi_comm *parent, int nodes);

#endif
