/* The arithmetic of trees. The members on each side of a node are cut into its children's subtrees, which are counted
 * here from the node outwards: evenly for a given fan-out, and 1, 2, 4, ... long for a binomial tree. */
#include "plan/topology.h"

#include "plan/algorithms.h"

static int smaller(int a, int b) { return a < b ? a : b; }

typedef struct side {
    int members, children;
    bool binomial;
} side;

static side side_of(const sh_node *node, bool before) {
    bool binomial = node->fan_out == SH_FAN_OUT_AUTOMATIC;
    if (before) return (side){node->position - node->run.first, node->before, binomial};
    return (side){node->run.end - node->position - 1, node->children - node->before, binomial};
}

/* How many members lie between the node and the subtree. */
static int subtree_start(side cut, int subtree) {
    if (subtree >= cut.children) return cut.members;
    if (cut.binomial) return (1 << subtree) - 1;
    return (int)((int64_t)subtree * cut.members / cut.children);
}

static int subtree_holding(side cut, int distance) {
    if (cut.binomial) return sh_bit_length(distance) - 1;
    /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): the member at that distance is one of them */
    return (int)(((int64_t)distance * cut.children - 1) / cut.members);
}

static sh_run subtree_run(const sh_node *node, bool before, int subtree) {
    side cut = side_of(node, before);
    int near = subtree_start(cut, subtree), far = subtree_start(cut, subtree + 1);
    if (before) return (sh_run){node->position - far, node->position - near};
    return (sh_run){node->position + 1 + near, node->position + 1 + far};
}

/* A fan-out is shared between the sides in proportion to their members. */
static int children_before(int fan_out, int before, int after) {
    if (before == 0 || after == 0) return before ? fan_out : 0;
    int64_t members = before + after, share = ((int64_t)fan_out * before + members / 2) / members;
    return share < 1 ? 1 : smaller((int)share, fan_out - 1);
}

static void count_children(sh_node *node) {
    int before = node->position - node->run.first, after = node->run.end - node->position - 1;
    if (node->fan_out == SH_FAN_OUT_AUTOMATIC) {
        node->before = sh_bit_length(before);
        node->children = node->before + sh_bit_length(after);
    } else if (node->fan_out == SH_FAN_OUT_FLAT || node->fan_out >= before + after) {
        node->before = before;
        node->children = before + after;
    } else {
        node->before = children_before(node->fan_out, before, after);
        node->children = node->fan_out;
    }
}

static void move_to(sh_node *node, int parent, sh_run run) {
    node->parent = parent;
    node->position = run.first;
    node->run = run;
    count_children(node);
}

sh_node sh_node_find(const sh_collective *call, int fan_out, int place) {
    int places = sh_places(call), root = sh_place_of(call, call->root);
    sh_node node = {.call = call, .fan_out = fan_out};
    bool turned = fan_out == 1 || (fan_out == SH_FAN_OUT_AUTOMATIC && call->kind == SH_BROADCAST);
    if (turned && root > 0) {
        node.first_place = root;
        place = place >= root ? place - root : place + places - root;
        root = 0;
    }
    node.root = node.position = node.parent = root;
    node.run = (sh_run){smaller(root, 0), places};
    count_children(&node);
    if (fan_out == 1 && place != root) move_to(&node, place - 1, (sh_run){place, places});
    while (node.position != place) move_to(&node, node.position, sh_node_toward(&node, place));
    return node;
}

sh_run sh_node_child(const sh_node *node, int child) {
    bool before = child < node->before;
    return subtree_run(node, before, before ? node->before - 1 - child : child - node->before);
}

sh_run sh_node_toward(const sh_node *node, int position) {
    bool before = position < node->position;
    int distance = before ? node->position - position : position - node->position;
    return subtree_run(node, before, subtree_holding(side_of(node, before), distance));
}

int sh_node_place(const sh_node *node, int position) {
    int place = position + node->first_place, places = sh_places(node->call);
    return place < places ? place : place - places;
}

int sh_node_member(const sh_node *node, int position) {
    return position == node->root ? node->call->root : sh_member_at(node->call, sh_node_place(node, position));
}

int sh_topology_parent(const sh_collective *call, int member) {
    sh_node node = sh_node_find(call, call->fan_out, sh_place_of(call, member));
    return sh_node_is_root(&node) ? SH_NOBODY : sh_node_member(&node, node.parent);
}

int sh_topology_children(const sh_collective *call, int member, int *children, int capacity) {
    sh_node node = sh_node_find(call, call->fan_out, sh_place_of(call, member));
    for (int child = 0; child < smaller(node.children, capacity); child++)
        children[child] = sh_node_member(&node, sh_node_child(&node, child).first);
    return node.children;
}
