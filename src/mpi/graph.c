/* What all topologies share; graphs, which every member knows whole; and distributed graphs, of which each knows its
 * own edges. MPI_PROC_NULL may be a neighbour in either, so that a stencil's blocks keep their places at its border. */
#include "base/memory.h"
#include "mpi/collective.h"
#include "mpi/topology.h"

#include <limits.h>

void sh_mpi_topology_attach(sh_mpi_comm *comm, int kind, const int lengths[SH_MPI_LISTS],
                            const int *const contents[SH_MPI_LISTS]) {
    size_t bytes = sizeof(sh_mpi_topology);
    for (sh_mpi_list list = 0; list < SH_MPI_LISTS; list++) bytes += (size_t)lengths[list] * sizeof(int);
    sh_mpi_topology *topology = comm->topology = sh_allocate(bytes);
    *topology = (sh_mpi_topology){.bytes = bytes, .kind = kind};
    memcpy(topology->lengths, lengths, sizeof topology->lengths);
    for (sh_mpi_list list = 0; list < SH_MPI_LISTS; list++)
        if (contents[list] && lengths[list])
            memcpy(sh_mpi_list_of(topology, list), contents[list], (size_t)lengths[list] * sizeof(int));
}

shoal_status sh_mpi_check_topology(sh_mpi_call *call, const sh_mpi_comm *comm, int kind) {
    if (comm->topology && comm->topology->kind == kind) return SHOAL_OK;
    const char *wanted = kind == MPI_CART ? "Cartesian" : kind == MPI_GRAPH ? "graph" : "distributed graph";
    return sh_mpi_fail(call, MPI_ERR_TOPOLOGY, "%s has no %s topology", sh_mpi_comm_label(comm), wanted);
}

shoal_status sh_mpi_list_give(sh_mpi_call *call, sh_mpi_topology *topology, sh_mpi_list list, int room, int *array) {
    int length = room < topology->lengths[list] ? room : topology->lengths[list];
    SH_TRY(sh_mpi_need_array(call, "array", array, length));
    if (length) memcpy(array, sh_mpi_list_of(topology, list), (size_t)length * sizeof *array);
    return SHOAL_OK;
}

shoal_status sh_mpi_check_nodes(sh_mpi_call *call, const sh_mpi_comm *parent, int64_t nodes) {
    if (nodes <= parent->size) return SHOAL_OK;
    return sh_mpi_fail(call, MPI_ERR_ARG, "the topology needs at least %ld ranks, and %s has %d", nodes,
                       sh_mpi_comm_label(parent), parent->size);
}

sh_mpi_comm *sh_mpi_comm_of_first(const sh_mpi_call *call, sh_mpi_comm *parent, int nodes) {
    if (nodes == parent->size) return sh_mpi_comm_of_some(call, parent, sh_members_retain(parent->local));
    int *positions = sh_reallocate(NULL, (size_t)nodes, sizeof *positions);
    for (int i = 0; i < nodes; i++) positions[i] = i;
    sh_members *members = sh_mpi_members_pick(parent->local, positions, nodes);
    free(positions);
    return sh_mpi_comm_of_some(call, parent, members);
}

void sh_mpi_topo_test(sh_mpi_comm *comm, int *status) {
    *status = comm->topology ? comm->topology->kind : MPI_UNDEFINED;
}

/* Of the program's ranks. */
static shoal_status check_edge_ends(sh_mpi_call *call, const int *ranks, int count, int nodes) {
    SH_TRY(sh_mpi_need_array(call, "ranks", ranks, count));
    for (int i = 0; i < count; i++)
        if ((ranks[i] < 0 || ranks[i] >= nodes) && sh_mpi_import(SH_MPI_RANK_CONSTANTS, ranks[i]) != MPI_PROC_NULL)
            return sh_mpi_fail(call, MPI_ERR_RANK, "an edge names rank %d, and the graph has %d", ranks[i], nodes);
    return SHOAL_OK;
}

/* Between the program's MPI_PROC_NULL and SH_NOBODY, which are the only negative neighbours. */
static void replace_null_ranks(int *ranks, int count, int null) {
    for (int i = 0; i < count; i++)
        if (ranks[i] < 0) ranks[i] = null;
}

static sh_mpi_comm *with_own_null_ranks(sh_mpi_comm *comm) {
    sh_mpi_topology *topology = comm->topology;
    replace_null_ranks(topology->items, topology->lengths[SH_MPI_SOURCES] + topology->lengths[SH_MPI_DESTINATIONS],
                       SH_NOBODY);
    return comm;
}

/* Graphs */

static int first_edge(const int *index, int node) { return node ? index[node - 1] : 0; }

static shoal_status check_graph(sh_mpi_call *call, const sh_mpi_comm *comm, int nnodes, const int *index,
                                const int *edges) {
    SH_TRY(sh_mpi_check_intracomm(call, comm) ?: sh_mpi_check_nodes(call, comm, nnodes));
    for (int node = 0; node < nnodes; node++)
        if (index[node] < first_edge(index, node))
            return sh_mpi_fail(call, MPI_ERR_ARG, "the index goes down at node %d", node);
    return check_edge_ends(call, edges, first_edge(index, nnodes), nnodes);
}

shoal_status sh_mpi_graph_create(sh_mpi_call *call, sh_mpi_comm *comm, int nnodes, const int *index, const int *edges,
                                 int reorder, sh_mpi_comm **comm_graph) {
    SH_TRY(check_graph(call, comm, nnodes, index, edges) ?: sh_mpi_check_unrevoked(comm));
    sh_mpi_comm *made = sh_mpi_comm_of_first(call, comm, nnodes);
    if (!made) return SHOAL_OK;
    int first = first_edge(index, made->rank), degree = first_edge(index, made->rank + 1) - first;
    const int *own = degree ? edges + first : NULL;
    sh_mpi_topology_attach(made, MPI_GRAPH, (int[]){degree, degree, nnodes, first_edge(index, nnodes)},
                           (const int *[]){own, own, index, edges});
    *comm_graph = with_own_null_ranks(made);
    return SHOAL_OK;
}

shoal_status sh_mpi_graph_map(sh_mpi_call *call, sh_mpi_comm *comm, int nnodes, const int *index, const int *edges,
                              int *newrank) {
    *newrank = comm->rank < nnodes ? comm->rank : MPI_UNDEFINED;
    return check_graph(call, comm, nnodes, index, edges);
}

shoal_status sh_mpi_graphdims_get(sh_mpi_call *call, sh_mpi_comm *comm, int *nnodes, int *nedges) {
    SH_TRY(sh_mpi_check_topology(call, comm, MPI_GRAPH));
    *nnodes = comm->size;
    *nedges = comm->topology->lengths[SH_MPI_EDGES];
    return SHOAL_OK;
}

shoal_status sh_mpi_graph_get(sh_mpi_call *call, sh_mpi_comm *comm, int maxindex, int maxedges, int *index,
                              int *edges) {
    SH_TRY(sh_mpi_check_topology(call, comm, MPI_GRAPH));
    SH_TRY(sh_mpi_list_give(call, comm->topology, SH_MPI_INDEX, maxindex, index));
    return sh_mpi_list_give(call, comm->topology, SH_MPI_EDGES, maxedges, edges);
}

shoal_status sh_mpi_graph_neighbors_count(sh_mpi_call *call, sh_mpi_comm *comm, int rank, int *nneighbors) {
    SH_TRY(sh_mpi_check_topology(call, comm, MPI_GRAPH) ?: sh_mpi_check_rank(call, comm, "rank", rank));
    const int *index = sh_mpi_list_of(comm->topology, SH_MPI_INDEX);
    *nneighbors = index[rank] - first_edge(index, rank);
    return SHOAL_OK;
}

shoal_status sh_mpi_graph_neighbors(sh_mpi_call *call, sh_mpi_comm *comm, int rank, int maxneighbors, int *neighbors) {
    int degree;
    SH_TRY(sh_mpi_graph_neighbors_count(call, comm, rank, &degree));
    if (maxneighbors < degree) degree = maxneighbors;
    SH_TRY(sh_mpi_need_array(call, "neighbors", neighbors, degree));
    int first = first_edge(sh_mpi_list_of(comm->topology, SH_MPI_INDEX), rank);
    for (int i = 0; i < degree; i++) neighbors[i] = sh_mpi_list_of(comm->topology, SH_MPI_EDGES)[first + i];
    return SHOAL_OK;
}

/* Distributed graphs */

static shoal_status check_edges(sh_mpi_call *call, const sh_mpi_comm *parent, const int *ranks, const int *weights,
                                int count) {
    SH_TRY(check_edge_ends(call, ranks, count, parent->size));
    if (weights == MPI_UNWEIGHTED || count == 0) return SHOAL_OK;
    if (!weights || weights == MPI_WEIGHTS_EMPTY)
        return sh_mpi_fail(call, MPI_ERR_ARG, "%d edges have neither weights nor MPI_UNWEIGHTED", count);
    for (int i = 0; i < count; i++)
        if (weights[i] < 0) return sh_mpi_fail(call, MPI_ERR_ARG, "a weight is negative (%d)", weights[i]);
    return SHOAL_OK;
}

/* `degrees` are in and out. */
static sh_mpi_comm *create_distributed(const sh_mpi_call *call, sh_mpi_comm *parent, const int degrees[2],
                                       bool weighted, const int *const contents[SH_MPI_LISTS]) {
    sh_mpi_comm *made = sh_mpi_comm_of_first(call, parent, parent->size);
    sh_mpi_topology_attach(made, MPI_DIST_GRAPH,
                           (int[]){degrees[0], degrees[1], weighted ? degrees[0] : 0, weighted ? degrees[1] : 0},
                           contents);
    made->topology->weighted = weighted;
    return made;
}

shoal_status sh_mpi_dist_graph_create_adjacent(sh_mpi_call *call, sh_mpi_comm *comm, int indegree, const int *sources,
                                               const int *sourceweights, int outdegree, const int *destinations,
                                               const int *destweights, sh_mpi_info *info, int reorder,
                                               sh_mpi_comm **comm_dist_graph) {
    SH_TRY(sh_mpi_check_intracomm(call, comm) ?: check_edges(call, comm, sources, sourceweights, indegree));
    SH_TRY(check_edges(call, comm, destinations, destweights, outdegree) ?: sh_mpi_check_unrevoked(comm));
    bool weighted = sourceweights != MPI_UNWEIGHTED && destweights != MPI_UNWEIGHTED;
    const int *lists[] = {sources, destinations, sourceweights, destweights};
    *comm_dist_graph =
        with_own_null_ranks(create_distributed(call, comm, (int[]){indegree, outdegree}, weighted, lists));
    return SHOAL_OK;
}

/* What a rank is told of an edge that it is one end of. */
typedef struct edge_end {
    int list; /* SH_MPI_SOURCES or SH_MPI_DESTINATIONS */
    int neighbour, weight;
} edge_end;

/* Ends of edges, ordered by the rank that they go to or come from. */
typedef struct edge_batch {
    MPI_Count *bytes; /* for each rank */
    edge_end *ends;
} edge_batch;

/* An end that is MPI_PROC_NULL is told nothing. */
static void sort_edges(edge_batch *out, int ranks, int n, const int *sources, const int *degrees,
                       const int *destinations, const int *weights) {
    size_t *next = sh_allocate_zeroed((size_t)ranks + 1, sizeof *next);
    for (int i = 0, edge = 0; i < n; i++) {
        if (sources[i] >= 0) next[sources[i] + 1] += (size_t)degrees[i];
        for (int last = edge + degrees[i]; edge < last; edge++)
            if (destinations[edge] >= 0) next[destinations[edge] + 1]++;
    }
    for (int rank = 0; rank < ranks; rank++) {
        out->bytes[rank] = (MPI_Count)(next[rank + 1] * sizeof(edge_end));
        next[rank + 1] += next[rank];
    }
    out->ends = sh_reallocate(NULL, next[ranks], sizeof(edge_end));
    for (int i = 0, edge = 0; i < n; i++) {
        for (int last = edge + degrees[i]; edge < last; edge++) {
            int from = sources[i], to = destinations[edge], weight = weights == MPI_UNWEIGHTED ? 0 : weights[edge];
            if (from >= 0) out->ends[next[from]++] = (edge_end){SH_MPI_DESTINATIONS, to, weight};
            if (to >= 0) out->ends[next[to]++] = (edge_end){SH_MPI_SOURCES, from, weight};
        }
    }
    free(next);
}

static shoal_status describe_edges(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_direction direction,
                                   const edge_batch *batch) {
    sh_mpi_blocks blocks = {.buffer = batch->ends,
                            .form = SH_MPI_COUNTED,
                            .counts = {batch->bytes, true},
                            .type = sh_mpi_named_type(MPI_BYTE)};
    return sh_mpi_describe_each_block(call, draft, direction, &blocks, draft->comm->size);
}

static shoal_status deliver(sh_mpi_call *call, sh_mpi_comm *parent, const edge_batch *out, edge_batch *in,
                            size_t *count) {
    SH_TRY(sh_mpi_exchange(call, parent->group, SH_ALLTOALL, 0, out->bytes, in->bytes, sizeof *in->bytes));
    for (int rank = 0; rank < parent->size; rank++) *count += (size_t)in->bytes[rank] / sizeof(edge_end);
    in->ends = sh_allocate_zeroed(*count, sizeof(edge_end));
    sh_mpi_collective draft = {.comm = parent, .operation.arguments.shape.kind = SH_ALLTOALLV};
    return sh_mpi_collective_run(call, &draft,
                                 describe_edges(call, &draft, SH_MPI_INPUT, out)
                                     ?: describe_edges(call, &draft, SH_MPI_OUTPUT, in));
}

static sh_mpi_comm *create_from_ends(const sh_mpi_call *call, sh_mpi_comm *parent, const edge_end *ends, size_t count,
                                     bool weighted) {
    int degrees[2] = {0}, filled[2] = {0};
    for (size_t i = 0; i < count; i++) degrees[ends[i].list]++;
    sh_mpi_comm *made = create_distributed(call, parent, degrees, weighted, (const int *[SH_MPI_LISTS]){NULL});
    for (const edge_end *end = ends; end < ends + count; filled[end++->list]++) {
        sh_mpi_list list = (sh_mpi_list)end->list;
        sh_mpi_list_of(made->topology, list)[filled[list]] = end->neighbour;
        if (weighted) sh_mpi_list_of(made->topology, list + SH_MPI_SOURCE_WEIGHTS)[filled[list]] = end->weight;
    }
    return made;
}

shoal_status sh_mpi_dist_graph_create(sh_mpi_call *call, sh_mpi_comm *comm, int n, const int *sources,
                                      const int *degrees, const int *destinations, const int *weights,
                                      sh_mpi_info *info, int reorder, sh_mpi_comm **comm_dist_graph) {
    SH_TRY(sh_mpi_check_intracomm(call, comm) ?: check_edge_ends(call, sources, n, comm->size));
    int edges = 0;
    for (int i = 0; i < n; edges += degrees[i++])
        if (degrees[i] < 0 || degrees[i] > INT_MAX - edges)
            return sh_mpi_fail(call, MPI_ERR_ARG, "source %d cannot have %d edges", sources[i], degrees[i]);
    SH_TRY(check_edges(call, comm, destinations, weights, edges));
    MPI_Count *bytes = sh_allocate_zeroed(2 * (size_t)comm->size, sizeof *bytes);
    edge_batch out = {bytes, NULL}, in = {bytes + comm->size, NULL};
    size_t count = 0;
    sort_edges(&out, comm->size, n, sources, degrees, destinations, weights);
    shoal_status status = deliver(call, comm, &out, &in, &count);
    if (status == SHOAL_OK)
        *comm_dist_graph = with_own_null_ranks(create_from_ends(call, comm, in.ends, count, weights != MPI_UNWEIGHTED));
    free(out.ends);
    free(in.ends);
    free(bytes);
    return status;
}

shoal_status sh_mpi_dist_graph_neighbors_count(sh_mpi_call *call, sh_mpi_comm *comm, int *indegree, int *outdegree,
                                               int *weighted) {
    SH_TRY(sh_mpi_check_topology(call, comm, MPI_DIST_GRAPH));
    *indegree = comm->topology->lengths[SH_MPI_SOURCES];
    *outdegree = comm->topology->lengths[SH_MPI_DESTINATIONS];
    *weighted = comm->topology->weighted;
    return SHOAL_OK;
}

static shoal_status give_edges(sh_mpi_call *call, sh_mpi_topology *topology, sh_mpi_list list, int room, int *ranks,
                               int *weights) {
    SH_TRY(sh_mpi_list_give(call, topology, list, room, ranks));
    replace_null_ranks(ranks, room < topology->lengths[list] ? room : topology->lengths[list],
                       sh_mpi_export(SH_MPI_RANK_CONSTANTS, MPI_PROC_NULL));
    if (weights == MPI_UNWEIGHTED || weights == MPI_WEIGHTS_EMPTY) return SHOAL_OK;
    return sh_mpi_list_give(call, topology, list + SH_MPI_SOURCE_WEIGHTS, room, weights);
}

shoal_status sh_mpi_dist_graph_neighbors(sh_mpi_call *call, sh_mpi_comm *comm, int maxindegree, int *sources,
                                         int *sourceweights, int maxoutdegree, int *destinations, int *destweights) {
    SH_TRY(sh_mpi_check_topology(call, comm, MPI_DIST_GRAPH));
    SH_TRY(give_edges(call, comm->topology, SH_MPI_SOURCES, maxindegree, sources, sourceweights));
    return give_edges(call, comm->topology, SH_MPI_DESTINATIONS, maxoutdegree, destinations, destweights);
}
