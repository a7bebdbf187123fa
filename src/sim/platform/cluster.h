/* A <cluster>: like hosts, joined flat or as a torus, a fat tree or a dragonfly. Its vertices are its hosts in order,
 * and then the router of a flat one. */
#ifndef SH_SIM_PLATFORM_CLUSTER_H
#define SH_SIM_PLATFORM_CLUSTER_H

#include "sim/platform/platform.h"

enum { SH_MOST_LEVELS = 24 };

typedef enum sh_shape { SH_FLAT, SH_TORUS, SH_FAT_TREE, SH_DRAGONFLY } sh_shape;

/* The levels of a dragonfly. */
enum { SH_GROUPS, SH_CHASSIS, SH_ROUTERS, SH_NODES };

/* A dimension of a torus, a level of a fat tree with the cables above it, or a level of a dragonfly. */
typedef struct sh_level {
    size_t size;              /* its length, a parent's children, or how many of them the level above holds */
    size_t parents, parallel; /* a node's parents, and the cables to each */
    const sh_cables *cables;
    const sh_cables *limiters; /* of the switches at the cables' upper ends; may be null */
} sh_level;

typedef struct sh_cluster {
    sh_shape shape;
    size_t hosts, level_count;
    int *numbers;          /* in the hosts' names */
    size_t first_position; /* SimGrid numbers the hosts of all fat trees together */
    sh_level levels[SH_MOST_LEVELS];
    const sh_cables *backbone, *limiters, *loopbacks; /* each may be null */
} sh_cluster;

/* Appends the route between two of its vertices. */
void sh_cluster_route(const sh_cluster *cluster, size_t from, size_t to, sh_route *route);

#endif
