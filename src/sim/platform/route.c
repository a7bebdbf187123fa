/* Finds the route between two points: in the lowest zone that holds both, and from there down through the gates. */
#include "sim/platform/platform.h"

#include "base/memory.h"
#include "sim/engine/containers.h"

#include <math.h>
#include <string.h>

#define MOST_TREE_BYTES (256 * SH_MIB)

enum { NO_EDGE = -1, MOST_NESTED_BYPASSES = 64 };

static void find(sh_platform *platform, int from, int to, sh_route *route);

void sh_route_add(sh_route *route, sh_hop hop) {
    if (route->count == route->capacity)
        route->hops = sh_grow(route->hops, &route->capacity, route->count + 1, sizeof hop);
    route->hops[route->count++] = hop;
}

static int by_ends(const void *left, const void *right) {
    const sh_edge *a = left, *b = right;
    return a->from != b->from ? a->from - b->from : a->to - b->to;
}

const sh_edge *sh_zone_close(sh_zone *zone) {
    if (zone->edge_count) qsort(zone->edges, zone->edge_count, sizeof(sh_edge), by_ends);
    for (size_t i = 1; i < zone->edge_count; i++) {
        const sh_edge *edge = &zone->edges[i];
        if (by_ends(edge - 1, edge) == 0) return edge[-1].line > edge->line ? edge - 1 : edge;
    }
    return NULL;
}

/* The index of the first edge that is not before these ends. */
static size_t seek_edge(const sh_zone *zone, int from, int to) {
    size_t low = 0;
    for (size_t high = zone->edge_count; low < high;) {
        size_t middle = (low + high) / 2;
        if (by_ends(&zone->edges[middle], &(sh_edge){.from = from, .to = to}) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct reached {
    size_t links, depth;
    uint32_t position;
    bool settled;
} reached;

/* Floyd's algorithm, trying vertices in order and keeping the earlier path on a tie, ends with the shortest path whose
 * highest vertex is lowest, and so on down. So of two paths the better lacks the highest vertex that is not on both. */
static bool is_preferred(const sh_zone *zone, const int *tree, const reached *vertices, int ours, int theirs) {
    int our_highest = -1, their_highest = -1;
    while (ours != theirs) {
        bool deeper = vertices[ours].depth > vertices[theirs].depth;
        int *vertex = deeper ? &ours : &theirs, *highest = deeper ? &our_highest : &their_highest;
        if (*vertex > *highest) *highest = *vertex;
        *vertex = zone->edges[tree[*vertex]].from;
    }
    return our_highest < their_highest;
}

static void relax(const sh_zone *zone, size_t index, int *tree, reached *vertices, sh_heap *frontier) {
    const sh_edge *edge = &zone->edges[index];
    reached *next = &vertices[edge->to];
    size_t links = vertices[edge->from].links + edge->hop_count;
    if (next->settled) return;
    if (next->position) {
        int rival = zone->edges[tree[edge->to]].from;
        if (links > next->links || (links == next->links && !is_preferred(zone, tree, vertices, edge->from, rival)))
            return;
        sh_heap_remove(frontier, &next->position);
    }
    *next = (reached){.links = links, .depth = vertices[edge->from].depth + 1};
    tree[edge->to] = (int)index;
    sh_heap_push(frontier, &next->position, (double)links);
}

/* Dijkstra's algorithm. */
static int *grow_tree(const sh_zone *zone, int source) {
    size_t count = (size_t)zone->vertex_count;
    int *tree = memset(sh_reallocate(NULL, count, sizeof *tree), NO_EDGE, count * sizeof *tree);
    reached *vertices = sh_allocate_zeroed(count, sizeof *vertices);
    sh_heap frontier = {0};
    for (sh_heap_push(&frontier, &vertices[source].position, 0); frontier.count;) {
        reached *nearest = SH_CONTAINER_OF(sh_heap_first(&frontier).position, reached, position);
        sh_heap_remove(&frontier, &nearest->position);
        nearest->settled = true;
        int vertex = (int)(nearest - vertices);
        for (size_t i = seek_edge(zone, vertex, 0); i < zone->edge_count && zone->edges[i].from == vertex; i++)
            relax(zone, i, tree, vertices, &frontier);
    }
    sh_heap_destroy(&frontier);
    free(vertices);
    return tree;
}

static const int *tree_from(sh_zone *zone, int source) {
    size_t count = (size_t)zone->vertex_count;
    if (!zone->trees) zone->trees = sh_allocate_zeroed(count, sizeof *zone->trees);
    if (zone->trees[source]) return zone->trees[source];
    if (zone->tree_bytes > MOST_TREE_BYTES) {
        for (size_t vertex = 0; vertex < count; vertex++) free(zone->trees[vertex]);
        memset(zone->trees, 0, count * sizeof *zone->trees);
        zone->tree_bytes = 0;
    }
    zone->tree_bytes += count * sizeof(int);
    return zone->trees[source] = grow_tree(zone, source);
}

/* The last edge of the way between two vertices, or null. */
static const sh_edge *last_edge(sh_zone *zone, int from, int to) {
    if (zone->routing == SH_ROUTING_SHORTEST && from != to) {
        int index = tree_from(zone, from)[to];
        return index == NO_EDGE ? NULL : &zone->edges[index];
    }
    size_t index = seek_edge(zone, from, to);
    bool found = index < zone->edge_count && zone->edges[index].from == from && zone->edges[index].to == to;
    return found ? &zone->edges[index] : NULL;
}

static void add_hops(const sh_platform *platform, const sh_edge *edge, sh_route *route) {
    for (size_t i = 0; i < edge->hop_count; i++) sh_route_add(route, platform->declared.hops[edge->first_hop + i]);
}

/* Walks the edges backwards. Gates lie inside their vertices, so each leg is found in a deeper zone. */
static void follow_edges(sh_platform *platform, sh_zone *zone, const int *points, const int *vertices,
                         sh_route *route) {
    int point = points[1], vertex = vertices[1];
    do {
        const sh_edge *edge = last_edge(zone, vertices[0], vertex);
        if (!edge && points[0] == points[1]) {
            sh_route_add(route, sh_hop_on(platform->loopback, 0, false));
            return;
        }
        if (!edge || ++route->legs + route->count > SH_MOST_HOPS) {
            route->broken = true;
            return;
        }
        if (edge->to_gate != point) find(platform, edge->to_gate, point, route);
        add_hops(platform, edge, route);
        point = edge->from_gate;
        vertex = edge->from;
    } while (vertex != vertices[0]);
    if (point != points[0]) find(platform, points[0], point, route);
}

/* A router has no links of its own, and no link counts twice. */
static void cross_star(const sh_zone *zone, const sh_point *from, const sh_point *to, sh_route *route) {
    sh_hop up = zone->spokes[2 * from->vertex], down = zone->spokes[2 * to->vertex + 1];
    route->broken |= from->inside || to->inside;
    if (zone->routing == SH_ROUTING_STAR) route->broken |= (from->cores && !up.cables) || (to->cores && !down.cables);
    if (up.cables) sh_route_add(route, up);
    if (zone->backbone && (up.cables || down.cables)) sh_route_add(route, sh_hop_on(zone->backbone, 0, false));
    if (down.cables && down.link != up.link) sh_route_add(route, down);
}

static void cross_vivaldi(const sh_zone *zone, const sh_point *from, const sh_point *to, sh_route *route) {
    cross_star(zone, from, to, route);
    if (route->broken) return;
    sh_coordinates a = zone->coordinates[from->vertex], b = zone->coordinates[to->vertex];
    route->broken = !a.known || !b.known;
    route->distance += hypot(a.x - b.x, a.y - b.y) + fabs(a.height) + fabs(b.height);
}

/* Between the zones that are so many levels above two points, while those are inside the zone. */
static const sh_edge *bypass_above(const sh_zone *zone, const sh_point *from, int from_levels, const sh_point *to,
                                   int to_levels) {
    const sh_zone *a = from->zone, *b = to->zone;
    if (a->depth - from_levels <= zone->depth || b->depth - to_levels <= zone->depth) return NULL;
    while (from_levels--) a = a->parent;
    while (to_levels--) b = b->parent;
    return sh_map_find(&zone->bypasses, sh_bypass_key(a->point, b->point));
}

/* The one between the points themselves, or else between the innermost zones around them. */
static const sh_edge *find_bypass(const sh_platform *platform, const sh_zone *zone, int from, int to) {
    const sh_point *a = &platform->points[from], *b = &platform->points[to];
    if (a->zone == b->zone) return sh_map_find(&zone->bypasses, sh_bypass_key(from, to));
    for (int outer = 0; zone->depth + outer < a->zone->depth || zone->depth + outer < b->zone->depth; outer++) {
        for (int inner = 0; inner <= outer; inner++) {
            const sh_edge *edge = bypass_above(zone, a, inner, b, outer) ?: bypass_above(zone, a, outer, b, inner);
            if (edge) return edge;
        }
    }
    return NULL;
}

/* Its gateways may be anywhere, so bypasses can lead round in a circle. */
static void follow_bypass(sh_platform *platform, const sh_edge *edge, int from, int to, sh_route *route) {
    route->broken |= route->depth == MOST_NESTED_BYPASSES || ++route->legs + route->count > SH_MOST_HOPS;
    if (route->broken) return;
    route->depth++;
    if (from != edge->from) find(platform, from, edge->from_gate, route);
    add_hops(platform, edge, route);
    if (to != edge->to) find(platform, edge->to_gate, to, route);
    route->depth--;
}

static void find(sh_platform *platform, int from, int to, sh_route *route) {
    const sh_point *a = &platform->points[from], *b = &platform->points[to];
    while (a->zone != b->zone) {
        if (a->zone->depth > b->zone->depth)
            a = &platform->points[a->zone->point];
        else
            b = &platform->points[b->zone->point];
    }
    const sh_edge *bypass = a->zone->bypasses.count ? find_bypass(platform, a->zone, from, to) : NULL;
    if (bypass)
        follow_bypass(platform, bypass, from, to, route);
    else if (a->zone->routing == SH_ROUTING_VIVALDI)
        cross_vivaldi(a->zone, a, b, route);
    else if (a->zone->routing == SH_ROUTING_WIFI && a->zone->backbone)
        sh_route_add(route, sh_hop_on(a->zone->backbone, 0, false));
    else if (a->zone->routing == SH_ROUTING_CLUSTER)
        sh_cluster_route(a->zone->cluster, (size_t)a->vertex, (size_t)b->vertex, route);
    else if (a->zone->routing == SH_ROUTING_STAR)
        cross_star(a->zone, a, b, route);
    else
        follow_edges(platform, a->zone, (int[]){from, to}, (int[]){a->vertex, b->vertex}, route);
}

void sh_platform_route(sh_platform *platform, int from, int to, sh_route *route) {
    route->count = route->legs = 0;
    route->distance = 0;
    route->broken = false;
    find(platform, from, to, route);
    route->broken |= route->count == 0 && route->distance == 0;
}
