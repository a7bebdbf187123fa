/* Trees over a call's members. Every subtree is a run of consecutive places headed by its first, so reducing children
 * in turn keeps the order. Only the root may have children before it as well as after it.
 *
 * A turned tree instead starts at the root and wraps round from the last place to the first. A chain is, since its
 * root has one child, and so is a binomial broadcast, whose root then sends the fewest messages. */
#ifndef SH_PLAN_TOPOLOGY_H
#define SH_PLAN_TOPOLOGY_H

#include "plan/collective.h"

/* The tree that the call asks for, from its team's size and its kind, root, coordinator, order and fan_out, in ranks.
 * Where it leaves the choice to Shoal these describe the binomial tree: on one host, short data of a call with a root
 * follows that, or goes straight between the root and the others. */
int sh_topology_parent(const sh_collective *call, int member); /* SH_NOBODY for the root */

/* Returns how many children the member has, and stores the first `capacity` of them. */
int sh_topology_children(const sh_collective *call, int member, int *children, int capacity);

/* The rest is for plans. It speaks in positions: places, counted from the root's where the tree is turned. A root that
 * does not contribute is at position -1. */

typedef struct sh_run {
    int first, end;
} sh_run;

typedef struct sh_node {
    const sh_collective *call;
    int fan_out;     /* SH_FAN_OUT_AUTOMATIC makes a binomial tree */
    int first_place; /* the place at position zero */
    int root, position, parent;
    sh_run run;           /* of its subtree */
    int children, before; /* how many it has, and how many of those come before it */
} sh_node;

/* The node of the member at `place`. */
sh_node sh_node_find(const sh_collective *call, int fan_out, int place);

/* The subtree of a child, counted in order. */
sh_run sh_node_child(const sh_node *node, int child);

/* The subtree, among its children's, that holds a position. */
sh_run sh_node_toward(const sh_node *node, int position);

int sh_node_place(const sh_node *node, int position);
int sh_node_member(const sh_node *node, int position);

static inline bool sh_node_is_root(const sh_node *node) { return node->position == node->root; }

#endif
