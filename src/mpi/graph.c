/* Graph topologies, which every member knows whole, and distributed ones, of which each knows its own edges. */
#include "base/memory.h"
#include "mpi/collective.h"
#include "mpi/topology.h"

#include <limits.h>

static shoal_status check_ranks(sh_mpi_call *call, const int *ranks, int count, int nodes) {
    SH_TRY(SH_MPI_NEED_ARRAY(ranks, count));
    for (int i = 0; i < count; i++)
        if (ranks[i] < 0 || ranks[i] >= nodes)
            return sh_mpi_fail(call, MPI_ERR_RANK, "an edge names rank %d, and the graph has %d", ranks[i], nodes);
    return SHOAL_OK;
}

static int first_edge(const int *index, int node) { return node ? index[node - 1] : 0; }

static shoal_status check_graph(sh_mpi_call *call, MPI_Comm comm, int nnodes, const int *indx, const int *edges,
                                sh_mpi_comm **parent) {
    SH_TRY(sh_mpi_intracomm_find(call, comm, parent) ?: SH_MPI_NEED_ARRAY(indx, nnodes) ?: sh_mpi_check_nodes(call, *parent, nnodes));
    for (int node = 0; node < nnodes; node++)
        if (indx[node] < first_edge(indx, node))
            return sh_mpi_fail(call, MPI_ERR_ARG, "the index goes down at node %d", node);
    return check_ranks(call, edges, first_edge(indx, nnodes), nnodes);
}

SH_MPI(MPI_Graph_create,
       (MPI_Comm comm_old, int nnodes, const int indx[], const int edges[], SH_MPI_UNUSED int reorder,
        MPI_Comm *comm_graph),
       (comm_old, nnodes, indx, edges, reorder, comm_graph)) {
    sh_mpi_comm *parent;
    SH_TRY(check_graph(call, comm_old, nnodes, indx, edges, &parent) ?: SH_MPI_NEED(comm_graph));
    sh_mpi_comm *made = sh_mpi_comm_of_first(call, parent, nnodes);
    *comm_graph = sh_mpi_comm_handle(made);
    if (!made) return SHOAL_OK;
    int first = first_edge(indx, made->rank), degree = first_edge(indx, made->rank + 1) - first;
    const int *own = degree ? edges + first : NULL;
    sh_mpi_topology_attach(made, MPI_GRAPH, (int[]){degree, degree, nnodes, first_edge(indx, nnodes)},
                           (const int *[]){own, own, indx, edges});
    return SHOAL_OK;
}

SH_MPI(MPI_Graph_map, (MPI_Comm comm, int nnodes, const int indx[], const int edges[], int *newrank),
       (comm, nnodes, indx, edges, newrank)) {
    sh_mpi_comm *parent;
    SH_TRY(check_graph(call, comm, nnodes, indx, edges, &parent));
    return SH_MPI_GIVE(newrank, parent->rank < nnodes ? parent->rank : MPI_UNDEFINED);
}

SH_MPI(MPI_Graphdims_get, (MPI_Comm comm, int *nnodes, int *nedges), (comm, nnodes, nedges)) {
    sh_mpi_comm *found;
    SH_TRY(sh_mpi_topology_find(call, comm, MPI_GRAPH, &found));
    return SH_MPI_GIVE(nnodes, found->size) ?: SH_MPI_GIVE(nedges, found->topology->lengths[SH_MPI_EDGES]);
}

SH_MPI(MPI_Graph_get, (MPI_Comm comm, int maxindex, int maxedges, int indx[], int edges[]),
       (comm, maxindex, maxedges, indx, edges)) {
    sh_mpi_comm *found;
    SH_TRY(sh_mpi_topology_find(call, comm, MPI_GRAPH, &found));
    SH_TRY(sh_mpi_list_give(call, found->topology, SH_MPI_INDEX, maxindex, indx));
    return sh_mpi_list_give(call, found->topology, SH_MPI_EDGES, maxedges, edges);
}

static shoal_status find_edges(sh_mpi_call *call, MPI_Comm comm, int rank, const int **edges, int *nneighbors) {
    sh_mpi_comm *found;
    SH_TRY(sh_mpi_topology_find(call, comm, MPI_GRAPH, &found) ?: sh_mpi_check_rank(call, found, "rank", rank));
    const int *index = sh_mpi_list_of(found->topology, SH_MPI_INDEX);
    *edges = sh_mpi_list_of(found->topology, SH_MPI_EDGES) + first_edge(index, rank);
    return SH_MPI_GIVE(nneighbors, index[rank] - first_edge(index, rank));
}

SH_MPI_BIND(MPI_Graph_neighbors_count, (MPI_Comm comm, int rank, int *nneighbors),
            find_edges(call, comm, rank, &(const int *){NULL}, nneighbors));

SH_MPI(MPI_Graph_neighbors, (MPI_Comm comm, int rank, int maxneighbors, int neighbors[]),
       (comm, rank, maxneighbors, neighbors)) {
    const int *edges;
    int degree;
    SH_TRY(find_edges(call, comm, rank, &edges, &degree));
    if (maxneighbors < degree) degree = maxneighbors;
    SH_TRY(SH_MPI_NEED_ARRAY(neighbors, degree));
    for (int i = 0; i < degree; i++) neighbors[i] = edges[i];
    return SHOAL_OK;
}

static shoal_status check_edges(sh_mpi_call *call, const sh_mpi_comm *parent, const int *ranks, const int *weights,
                                int count) {
    SH_TRY(check_ranks(call, ranks, count, parent->size));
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

SH_MPI(MPI_Dist_graph_create_adjacent,
       (MPI_Comm comm_old, int indegree, const int sources[], const int *sourceweights, int outdegree,
        const int destinations[], const int *destweights, MPI_Info info, SH_MPI_UNUSED int reorder,
        MPI_Comm *comm_dist_graph),
       (comm_old, indegree, sources, sourceweights, outdegree, destinations, destweights, info, reorder,
        comm_dist_graph)) {
    sh_mpi_comm *parent;
    SH_TRY(sh_mpi_intracomm_find(call, comm_old, &parent) ?: sh_mpi_hints_check(call, info));
    SH_TRY(check_edges(call, parent, sources, sourceweights, indegree)
               ?: check_edges(call, parent, destinations, destweights, outdegree));
    bool weighted = sourceweights != MPI_UNWEIGHTED && destweights != MPI_UNWEIGHTED;
    const int *contents[] = {sources, destinations, sourceweights, destweights};
    return SH_MPI_GIVE(comm_dist_graph, sh_mpi_comm_handle(create_distributed(
                                            call, parent, (int[]){indegree, outdegree}, weighted, contents)));
}

/* What a rank is told of an edge that it is one end of. */
typedef struct edge_end {
    int list; /* SH_MPI_SOURCES or SH_MPI_DESTINATIONS */
    int neighbour, weight;
} edge_end;

/* Ends of edges, ordered by the rank that they go to or come from. */
typedef struct mail {
    MPI_Count *bytes; /* for each rank */
    edge_end *ends;
} mail;

static void sort_edges(mail *out, int ranks, int n, const int *sources, const int *degrees, const int *destinations,
                       const int *weights) {
    size_t *next = sh_allocate_zeroed((size_t)ranks + 1, sizeof *next);
    for (int i = 0, edge = 0; i < n; i++)
        for (int last = edge + degrees[i]; edge < last; edge++) next[sources[i] + 1]++, next[destinations[edge] + 1]++;
    for (int rank = 0; rank < ranks; rank++) {
        out->bytes[rank] = (MPI_Count)(next[rank + 1] * sizeof(edge_end));
        next[rank + 1] += next[rank];
    }
    out->ends = sh_reallocate(NULL, next[ranks], sizeof(edge_end));
    for (int i = 0, edge = 0; i < n; i++) {
        for (int last = edge + degrees[i]; edge < last; edge++) {
            int weight = weights == MPI_UNWEIGHTED ? 0 : weights[edge];
            out->ends[next[sources[i]]++] = (edge_end){SH_MPI_DESTINATIONS, destinations[edge], weight};
            out->ends[next[destinations[edge]]++] = (edge_end){SH_MPI_SOURCES, sources[i], weight};
        }
    }
    free(next);
}

static shoal_status describe_mail(sh_mpi_call *call, sh_mpi_collective *draft, sh_mpi_direction direction,
                                  const mail *mail) {
    sh_mpi_spread spread = {
        .buffer = mail->ends, .form = SH_MPI_COUNTED, .counts = SH_MPI_NUMBERS(mail->bytes), .type = MPI_BYTE};
    return sh_mpi_describe_spread(call, draft, direction, &spread, draft->comm->size);
}

static shoal_status deliver(sh_mpi_call *call, sh_mpi_comm *parent, const mail *out, mail *in, size_t *count) {
    SH_TRY(sh_mpi_exchange(call, parent->group, SH_ALLTOALL, 0, out->bytes, in->bytes, sizeof *in->bytes));
    for (int rank = 0; rank < parent->size; rank++) *count += (size_t)in->bytes[rank] / sizeof(edge_end);
    in->ends = sh_allocate_zeroed(*count, sizeof(edge_end));
    sh_mpi_collective draft = {.comm = parent, .operation.arguments.shape.kind = SH_ALLTOALLV};
    return sh_mpi_collective_run(
        call, &draft, describe_mail(call, &draft, SH_MPI_INPUT, out) ?: describe_mail(call, &draft, SH_MPI_OUTPUT, in));
}

static MPI_Comm create_from_ends(const sh_mpi_call *call, sh_mpi_comm *parent, const edge_end *ends, size_t count,
                                 bool weighted) {
    int degrees[2] = {0}, filled[2] = {0};
    for (size_t i = 0; i < count; i++) degrees[ends[i].list]++;
    sh_mpi_comm *made = create_distributed(call, parent, degrees, weighted, (const int *[SH_MPI_LISTS]){NULL});
    for (const edge_end *end = ends; end < ends + count; filled[end++->list]++) {
        sh_mpi_list list = (sh_mpi_list)end->list;
        sh_mpi_list_of(made->topology, list)[filled[list]] = end->neighbour;
        if (weighted) sh_mpi_list_of(made->topology, list + SH_MPI_SOURCE_WEIGHTS)[filled[list]] = end->weight;
    }
    return sh_mpi_comm_handle(made);
}

SH_MPI(MPI_Dist_graph_create,
       (MPI_Comm comm_old, int n, const int sources[], const int degrees[], const int destinations[],
        const int *weights, MPI_Info info, SH_MPI_UNUSED int reorder, MPI_Comm *comm_dist_graph),
       (comm_old, n, sources, degrees, destinations, weights, info, reorder, comm_dist_graph)) {
    sh_mpi_comm *parent;
    SH_TRY(sh_mpi_intracomm_find(call, comm_old, &parent) ?: sh_mpi_hints_check(call, info) ?: SH_MPI_NEED(comm_dist_graph));
    SH_TRY(check_ranks(call, sources, n, parent->size) ?: SH_MPI_NEED_ARRAY(degrees, n));
    int edges = 0;
    for (int i = 0; i < n; edges += degrees[i++])
        if (degrees[i] < 0 || degrees[i] > INT_MAX - edges)
            return sh_mpi_fail(call, MPI_ERR_ARG, "source %d cannot have %d edges", sources[i], degrees[i]);
    SH_TRY(check_edges(call, parent, destinations, weights, edges));
    MPI_Count *bytes = sh_allocate_zeroed(2 * (size_t)parent->size, sizeof *bytes);
    mail out = {bytes, NULL}, in = {bytes + parent->size, NULL};
    size_t count = 0;
    sort_edges(&out, parent->size, n, sources, degrees, destinations, weights);
    shoal_status status = deliver(call, parent, &out, &in, &count);
    if (status == SHOAL_OK)
        *comm_dist_graph = create_from_ends(call, parent, in.ends, count, weights != MPI_UNWEIGHTED);
    free(out.ends);
    free(in.ends);
    free(bytes);
    return status;
}

SH_MPI(MPI_Dist_graph_neighbors_count, (MPI_Comm comm, int *indegree, int *outdegree, int *weighted),
       (comm, indegree, outdegree, weighted)) {
    sh_mpi_comm *found;
    SH_TRY(sh_mpi_topology_find(call, comm, MPI_DIST_GRAPH, &found)
               ?: SH_MPI_GIVE(weighted, found->topology->weighted));
    return SH_MPI_GIVE(indegree, found->topology->lengths[SH_MPI_SOURCES])
               ?: SH_MPI_GIVE(outdegree, found->topology->lengths[SH_MPI_DESTINATIONS]);
}

static shoal_status give_edges(sh_mpi_call *call, sh_mpi_topology *topology, sh_mpi_list list, int room, int *ranks,
                               int *weights) {
    SH_TRY(sh_mpi_list_give(call, topology, list, room, ranks));
    if (weights == MPI_UNWEIGHTED || weights == MPI_WEIGHTS_EMPTY) return SHOAL_OK;
    return sh_mpi_list_give(call, topology, list + SH_MPI_SOURCE_WEIGHTS, room, weights);
}

SH_MPI(MPI_Dist_graph_neighbors,
       (MPI_Comm comm, int maxindegree, int sources[], int *sourceweights, int maxoutdegree, int destinations[],
        int *destweights),
       (comm, maxindegree, sources, sourceweights, maxoutdegree, destinations, destweights)) {
    sh_mpi_comm *found;
    SH_TRY(sh_mpi_topology_find(call, comm, MPI_DIST_GRAPH, &found));
    SH_TRY(give_edges(call, found->topology, SH_MPI_SOURCES, maxindegree, sources, sourceweights));
    return give_edges(call, found->topology, SH_MPI_DESTINATIONS, maxoutdegree, destinations, destweights);
}
