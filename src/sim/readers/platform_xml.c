/* The elements of SimGrid's platform files, versions 3 to 4.1, under their old and new names. */
#include "sim/readers/platform_xml.h"

#include "base/memory.h"
#include "sim/readers/config.h"

#include <string.h>

/* A <host_link>, kept until its zone ends, since it may come before what it names. */
typedef struct spoke {
    char *host, *links[2];
    size_t line;
} spoke;

typedef struct reader {
    sh_platform *platform;
    sh_model *model;
    sh_zone *zone;
    sh_names link_names; /* to an index into the platform's cables */
    sh_edge edge;        /* the one being read */
    bool symmetrical;
    spoke *spokes;
    size_t spoke_count, spoke_capacity;
} reader;

static shoal_status open_plain(void *context, sh_tag *tag) {
    (void)context;
    sh_tag_find(tag, "id");
    return SHOAL_OK;
}

static shoal_status open_option(void *context, sh_tag *tag) {
    const char *name, *value;
    SH_TRY(sh_tag_text(tag, "id", &name));
    SH_TRY(sh_tag_text(tag, "value", &value));
    return sh_model_set(((reader *)context)->model, name, value);
}

static shoal_status open_property(void *context, sh_tag *tag) {
    (void)context;
    const char *name = sh_tag_find(tag, "id");
    if (name && strncmp(name, "shoal/", strlen("shoal/")) == 0)
        return sh_fail(SHOAL_UNSUPPORTED, "%.60s holds for the whole platform, so it belongs to a zone or a cluster",
                       name);
    sh_tag_find(tag, "value");
    if (!name || !sh_is_among(name, "smpi/os smpi/ois smpi/or")) return SHOAL_OK;
    return sh_fail(SHOAL_UNSUPPORTED, "%s as a property of some hosts is not modelled; set it for all in <config>",
                   name);
}

/* SimGrid refuses options that it does not know, but passes over properties. So Shoal's may be written as those. */
static shoal_status open_zone_property(void *context, sh_tag *tag) {
    const char *name = sh_tag_find(tag, "id");
    return (name && strncmp(name, "shoal/", strlen("shoal/")) == 0 ? open_option : open_property)(context, tag);
}

static shoal_status open_zone(void *context, sh_tag *tag) {
    static const char *const NAMES[] = {"None", "Full", "Floyd", "Dijkstra", "DijkstraCache", "Cluster", NULL};
    static const sh_routing ROUTINGS[] = {SH_ROUTING_FULL,     SH_ROUTING_FULL,     SH_ROUTING_SHORTEST,
                                          SH_ROUTING_SHORTEST, SH_ROUTING_SHORTEST, SH_ROUTING_STAR};
    reader *reader = context;
    const char *name;
    int routing;
    if (reader->zone->routing == SH_ROUTING_STAR)
        return sh_fail(SHOAL_UNSUPPORTED, "a zone inside one with routing=\"Cluster\" is not modelled");
    SH_TRY(sh_tag_text(tag, "id", &name));
    SH_TRY(sh_tag_choice(tag, "routing", NAMES, &routing));
    SH_TRY(sh_platform_add_zone(reader->platform, reader->zone, name, &reader->zone));
    reader->zone->routing = ROUTINGS[routing];
    return SHOAL_OK;
}

static shoal_status open_cluster(void *context, sh_tag *tag) {
    reader *reader = context;
    return sh_cluster_add(reader->platform, reader->zone, tag);
}

static shoal_status open_point(void *context, sh_tag *tag) {
    reader *reader = context;
    sh_point point = {0};
    SH_TRY(sh_tag_text(tag, "id", &point.name));
    if (strcmp(tag->name, "host") == 0) SH_TRY(sh_tag_processor(tag, &point));
    sh_tag_find(tag, "coordinates");
    sh_tag_allow(tag, "state", "ON");
    sh_tag_allow(tag, "availability", "1 1.0");
    return sh_platform_add_point(reader->platform, reader->zone, point);
}

static shoal_status require_star(const reader *reader, const sh_tag *tag, bool star) {
    if ((reader->zone->routing == SH_ROUTING_STAR) == star) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "<%s> %s a zone with routing=\"Cluster\"", tag->name,
                   star ? "needs" : "cannot be in");
}

static shoal_status open_link(void *context, sh_tag *tag) {
    reader *reader = context;
    const char *name;
    const sh_cables *cables;
    sh_cables link = {0};
    bool backbone = strcmp(tag->name, "backbone") == 0;
    if (backbone) SH_TRY(require_star(reader, tag, true));
    SH_TRY(sh_tag_text(tag, "id", &name));
    SH_TRY(sh_tag_quantity(tag, "bandwidth", SH_BANDWIDTH, NULL, &link.bandwidth));
    SH_TRY(sh_tag_quantity(tag, "latency", SH_TIME, "0", &link.latency));
    SH_TRY(sh_tag_policy(tag, "sharing_policy", SH_SHARED, &link.policy));
    sh_tag_allow(tag, "state", "ON");
    if (!sh_names_add(&reader->link_names, name, (int)reader->platform->cables_count))
        return sh_fail(SHOAL_INVALID, "there is already a link \"%.100s\"", name);
    link.name = sh_duplicate_text(name);
    SH_TRY(sh_platform_add_cables(reader->platform, link, 1, &cables));
    if (backbone) reader->zone->backbone = cables;
    return SHOAL_OK;
}

static const sh_cables *find_cables(const reader *reader, const char *name) {
    int index = sh_names_find(&reader->link_names, name);
    return index == SH_NO_INDEX ? NULL : reader->platform->cables[index];
}

typedef enum direction { NO_DIRECTION, UP, DOWN } direction;

/* Half of a split link may also be named as ID_UP or ID_DOWN. */
static shoal_status find_link(const reader *reader, const char *name, direction direction, sh_hop *hop) {
    const sh_cables *cables = find_cables(reader, name);
    const char *suffix = strrchr(name, '_');
    if (!cables && suffix && sh_is_among(suffix, "_UP _DOWN")) {
        char *whole = sh_format("%.*s", (int)(suffix - name), name);
        cables = find_cables(reader, whole);
        free(whole);
        if (cables && cables->policy != SH_SPLIT) cables = NULL;
        direction = suffix[1] == 'U' ? UP : DOWN;
    }
    if (!cables) return sh_fail(SHOAL_NOT_FOUND, "unknown link \"%.100s\"", name);
    if (cables->policy == SH_SPLIT && direction == NO_DIRECTION)
        return sh_fail(SHOAL_INVALID, "the link \"%.100s\" is SPLITDUPLEX, so it needs a direction, UP or DOWN", name);
    *hop = sh_hop_on(cables, 0, direction == DOWN);
    return SHOAL_OK;
}

static shoal_status find_point(const reader *reader, sh_tag *tag, const char *attribute, int *point) {
    const char *name;
    SH_TRY(sh_tag_text(tag, attribute, &name));
    *point = sh_names_find(&reader->platform->point_names, name);
    if (*point != SH_NO_INDEX) return SHOAL_OK;
    return sh_fail(SHOAL_NOT_FOUND, "unknown host, router or zone \"%.100s\" as %s", name, attribute);
}

static shoal_status read_end(const reader *reader, sh_tag *tag, const char *end_name, const char *gate_name,
                             int *vertex, int *gate) {
    const sh_point *points = reader->platform->points;
    SH_TRY(find_point(reader, tag, end_name, gate));
    const sh_point *end = &points[*gate];
    if (end->zone != reader->zone)
        return sh_fail(SHOAL_INVALID, "\"%s\" is not directly in the zone \"%s\"", end->name,
                       points[reader->zone->point].name);
    *vertex = end->vertex;
    if (!end->inside && !sh_tag_find(tag, gate_name)) return SHOAL_OK;
    SH_TRY(find_point(reader, tag, gate_name, gate));
    const sh_point *holder = &points[*gate];
    while (holder != end && holder->zone->parent) holder = &points[holder->zone->point];
    if (holder == end && !points[*gate].inside) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "the gateway \"%s\" is not a host or router in \"%s\"", points[*gate].name,
                   end->name);
}

static shoal_status open_route(void *context, sh_tag *tag) {
    static const char *const ANSWERS[] = {"YES", "NO", NULL};
    reader *reader = context;
    sh_edge *edge = &reader->edge;
    int one_way;
    *edge = (sh_edge){.first_hop = reader->platform->declared.count, .line = tag->line};
    SH_TRY(require_star(reader, tag, false));
    SH_TRY(read_end(reader, tag, "src", "gw_src", &edge->from, &edge->from_gate));
    SH_TRY(read_end(reader, tag, "dst", "gw_dst", &edge->to, &edge->to_gate));
    SH_TRY(sh_tag_choice(tag, "symmetrical", ANSWERS, &one_way));
    reader->symmetrical = !one_way && edge->from != edge->to;
    return SHOAL_OK;
}

static shoal_status open_hop(void *context, sh_tag *tag) {
    static const char *const DIRECTIONS[] = {"NONE", "UP", "DOWN", NULL};
    reader *reader = context;
    const char *name;
    int chosen;
    sh_hop hop;
    SH_TRY(sh_tag_text(tag, "id", &name));
    SH_TRY(sh_tag_choice(tag, "direction", DIRECTIONS, &chosen));
    SH_TRY(find_link(reader, name, (direction)chosen, &hop));
    sh_route_add(&reader->platform->declared, hop);
    reader->edge.hop_count++;
    return SHOAL_OK;
}

static void add_edge(sh_zone *zone, sh_edge edge) {
    zone->edges = sh_grow(zone->edges, &zone->edge_capacity, zone->edge_count + 1, sizeof edge);
    zone->edges[zone->edge_count++] = edge;
}

static shoal_status close_route(void *context) {
    reader *reader = context;
    sh_route *declared = &reader->platform->declared;
    sh_edge edge = reader->edge;
    if (edge.hop_count == 0) return sh_fail(SHOAL_INVALID, "the route has no <link_ctn>");
    add_edge(reader->zone, edge);
    if (!reader->symmetrical) return SHOAL_OK;
    add_edge(reader->zone,
             (sh_edge){edge.to, edge.from, edge.to_gate, edge.from_gate, declared->count, edge.hop_count, edge.line});
    for (size_t i = 0; i < edge.hop_count; i++) {
        sh_hop hop = declared->hops[edge.first_hop + i];
        sh_route_add(declared, sh_hop_on(hop.cables, 0, hop.link == hop.cables->first_link));
    }
    return SHOAL_OK;
}

static shoal_status open_spoke(void *context, sh_tag *tag) {
    reader *reader = context;
    const char *host, *up, *down;
    SH_TRY(require_star(reader, tag, true));
    SH_TRY(sh_tag_text(tag, "id", &host));
    SH_TRY(sh_tag_text(tag, "up", &up));
    SH_TRY(sh_tag_text(tag, "down", &down));
    reader->spokes = sh_grow(reader->spokes, &reader->spoke_capacity, reader->spoke_count + 1, sizeof(spoke));
    reader->spokes[reader->spoke_count++] =
        (spoke){sh_duplicate_text(host), {sh_duplicate_text(up), sh_duplicate_text(down)}, tag->line};
    return SHOAL_OK;
}

static shoal_status attach_spoke(const reader *reader, const spoke *spoke) {
    int point;
    SH_TRY(sh_platform_find_host(reader->platform, spoke->host, &point));
    const sh_point *host = &reader->platform->points[point];
    if (host->zone != reader->zone) return sh_fail(SHOAL_INVALID, "\"%s\" is in another zone", host->name);
    SH_TRY(find_link(reader, spoke->links[0], UP, &reader->zone->spokes[2 * host->vertex]));
    return find_link(reader, spoke->links[1], DOWN, &reader->zone->spokes[2 * host->vertex + 1]);
}

static void drop_spokes(reader *reader) {
    for (; reader->spoke_count; reader->spoke_count--) {
        spoke *spoke = &reader->spokes[reader->spoke_count - 1];
        free(spoke->host);
        free(spoke->links[0]);
        free(spoke->links[1]);
    }
}

static shoal_status close_zone(void *context) {
    reader *reader = context;
    sh_zone *zone = reader->zone;
    const sh_edge *twin = sh_zone_close(zone);
    if (twin)
        return sh_fail(SHOAL_INVALID,
                       "the route on line %zu joins ends that have one already (routes are symmetrical by default)",
                       twin->line);
    if (zone->routing == SH_ROUTING_STAR)
        zone->spokes = sh_allocate_zeroed(2 * (size_t)zone->vertex_count, sizeof(sh_hop));
    for (size_t i = 0; i < reader->spoke_count; i++) {
        shoal_status status = attach_spoke(reader, &reader->spokes[i]);
        if (status != SHOAL_OK)
            return sh_fail(status, "<host_link> on line %zu: %s", reader->spokes[i].line, sh_error_text());
    }
    drop_spokes(reader);
    reader->zone = zone->parent;
    return SHOAL_OK;
}

static const sh_xml_rule RULES[] = {
    {"platform", "/", sh_xml_open_root, NULL},
    {"config", "platform", open_plain, NULL},
    {"prop", "config", open_option, NULL},
    {"prop", "zone cluster", open_zone_property, NULL},
    {"prop", "host link", open_property, NULL},
    {"zone AS", "platform zone", open_zone, close_zone},
    {"cluster", "platform zone", open_cluster, NULL},
    {"host router", "zone", open_point, NULL},
    {"link backbone", "zone", open_link, NULL},
    {"host_link", "zone", open_spoke, NULL},
    {"route zoneRoute ASroute", "zone", open_route, close_route},
    {"link_ctn link:ctn", "route", open_hop, NULL},
    /* No action reads or writes, so storage cannot change the time. Processes are read with the deployment. */
    {"disk mount storage storage_type", "zone host", NULL, NULL},
    {"process actor", "platform", NULL, NULL},
    {0},
};

shoal_status sh_platform_read(sh_platform *platform, sh_model *model) {
    reader reader = {.platform = platform, .model = model, .zone = &platform->root};
    shoal_status status = sh_xml_read(platform->origin, RULES, &reader);
    drop_spokes(&reader);
    free(reader.spokes);
    sh_names_destroy(&reader.link_names);
    if (status == SHOAL_OK && platform->host_count == 0)
        return sh_fail(SHOAL_INVALID, "%s: the platform has no hosts", platform->origin);
    return status;
}
