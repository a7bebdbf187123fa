/* sim_invent SEED: writes a random platform, hostfile and trace into the working directory, and prints the options
 * with which both smpirun and `shoal replay` are to run them. Every rank posts a round's requests before it waits for
 * any, so the trace cannot deadlock. */
#include "support/test.h"

#include <stdbool.h>
#include <stdio.h>

enum { MOST_HOSTS = 512, MOST_RANKS = 20 };

static test_random generator;
static FILE *platform, *trace;
static char hosts[MOST_HOSTS][16];
static int zones, host_count, ranks;

static int below(int bound) { return (int)test_random_below(&generator, (size_t)bound); }
static int between(int least, int most) { return least + below(most - least + 1); }
static bool one_in(int odds) { return below(odds) == 0; }

static const char *one_of(const char *const *choices, int count) { return choices[below(count)]; }

static void name_hosts(char prefix, int count) {
    for (int i = 0; i < count; i++) snprintf(hosts[host_count++], sizeof *hosts, "%c%d", prefix, i);
}

static int write_topology(int shape) {
    int a = between(2, 4), b = between(1, 3), c = between(1, 3), groups = between(1, a);
    int parents[] = {between(1, 2), between(1, 3), between(1, 2)},
        cables[] = {between(1, 3), between(1, 3), between(1, 3)};
    if (shape == 1) fprintf(platform, " topology='TORUS' topo_parameters='%d,%d,%d'", a, b + 1, c + 1);
    if (shape == 2)
        fprintf(platform, " topology='FAT_TREE' topo_parameters='3;%d,%d,%d;%d,%d,%d;%d,%d,%d'", a, b, c, parents[0],
                parents[1], parents[2], cables[0], cables[1], cables[2]);
    if (shape == 3)
        fprintf(platform, " topology='DRAGONFLY' topo_parameters='%d,%d;%d,%d;%d,%d;%d'", groups, cables[0], b,
                cables[1], a, cables[2], parents[0]);
    int counts[] = {a * b, a * (b + 1) * (c + 1), a * b * c, groups * b * a * parents[0]};
    return counts[shape];
}

/* Its first host is its gateway. */
static void write_cluster(char prefix) {
    int shape = below(4);
    fprintf(platform, "<cluster id='zone_%c' prefix='%c' suffix='' speed='%dMf'", prefix, prefix, between(500, 3000));
    fprintf(platform, " core='%d'", between(1, 2));
    fprintf(platform, " bw='%dMBps'", between(50, 400));
    fprintf(platform, " lat='%dus'", one_in(8) ? 0 : between(1, 60));
    if (one_in(3)) fputs(" sharing_policy='SHARED'", platform);
    /* SimGrid fails to name the limiters of a fat tree with more switches than hosts. */
    if (shape != 2 && one_in(3)) fprintf(platform, " limiter_link='%dMBps'", between(100, 600));
    if (shape == 1 || one_in(2)) fprintf(platform, " loopback_bw='%dGbps' loopback_lat='1us'", between(1, 40));
    if (shape == 0 && one_in(2)) fprintf(platform, " bb_bw='%dMBps' bb_lat='3us'", between(50, 900));
    /* Only where all routes over it are alike: docs/replay.md says how SimGrid differs elsewhere. */
    if (shape == 0 && zones == 1 && one_in(3)) fputs(" bb_sharing_policy='FATPIPE'", platform);
    int count = write_topology(shape);
    fprintf(platform, " radical='0-%d'/>\n", count - 1);
    name_hosts(prefix, count);
}

/* Returns the attribute with which a route names it. */
static const char *write_link(char prefix, int number) {
    static const char *const POLICIES[] = {"SHARED", "SPLITDUPLEX"};
    int policy = below(2), bandwidth = between(20, 300);
    fprintf(platform, "<link id='%c_%d' bandwidth='%dMiBps' latency='%dus' sharing_policy='%s'/>\n", prefix, number,
            bandwidth, between(0, 200), POLICIES[policy]);
    return policy == 0 ? "" : one_in(2) ? " direction='UP'" : " direction='DOWN'";
}

/* Under Floyd a ring with chords, which has many ties. */
static void write_graph(char prefix) {
    enum { LINKS = 8 };
    bool full = one_in(3);
    int count = between(2, 9);
    const char *directions[LINKS];
    fprintf(platform, "<zone id='zone_%c' routing='%s'>\n", prefix, full ? "Full" : "Floyd");
    for (int i = 0; i < count; i++)
        fprintf(platform, "<host id='%c%d' speed='%dMf'/>\n", prefix, i, between(500, 3000));
    for (int i = 0; i < LINKS; i++) directions[i] = write_link(prefix, i);
    for (int pair = 0; pair < count * count; pair++) {
        int from = pair / count, to = pair % count;
        if (to <= from || !(full || to == from + 1 || one_in(4))) continue;
        fprintf(platform, "<route src='%c%d' dst='%c%d'>", prefix, from, prefix, to);
        for (int hops = between(1, 2), link = below(LINKS); hops > 0; hops--, link = below(LINKS))
            fprintf(platform, "<link_ctn id='%c_%d'%s/>", prefix, link, directions[link]);
        fputs("</route>\n", platform);
    }
    fputs("</zone>\n", platform);
    name_hosts(prefix, count);
}

static void write_platform(void) {
    zones = one_in(2) ? 1 : between(2, 3);
    const char *directions[2];
    fputs("<?xml version='1.0'?>\n<!DOCTYPE platform SYSTEM 'https://simgrid.org/simgrid.dtd'>\n"
          "<platform version='4.1'>\n<zone id='world' routing='Floyd'>\n",
          platform);
    for (int i = 0; i < zones; i++) (one_in(3) ? write_graph : write_cluster)((char)('a' + i));
    for (int i = 1; i < zones; i++) directions[i - 1] = write_link('w', i);
    for (int i = 1; i < zones; i++)
        fprintf(
            platform,
            "<zoneRoute src='zone_%c' dst='zone_%c' gw_src='%c1' gw_dst='%c0'><link_ctn id='w_%d'%s/></zoneRoute>\n",
            'a' + i - 1, 'a' + i, 'a' + i - 1, 'a' + i, i, directions[i - 1]);
    fputs("</zone>\n</platform>\n", platform);
}

static int draw_count(void) { return below(1 << between(2, 17)); }

static void write_messages(void) {
    int shift = between(1, ranks - 1), count = draw_count(), tag = below(5), style = below(5);
    for (int rank = 0; rank < ranks; rank++) {
        int to = (rank + shift) % ranks, from = (rank - shift + ranks) % ranks, sent = count / (1 + below(3));
        if (style == 0) {
            fprintf(trace, "%d sendRecv %d %d %d %d 1 1\n", rank, sent, to, count, from);
            continue;
        }
        fprintf(trace, "%d irecv %d %d %d 1\n", rank, from, tag, count);
        fprintf(trace, "%d %s %d %d %d 1\n", rank, style == 1 ? "send" : "isend", to, tag, sent);
        if (one_in(2)) fprintf(trace, "%d compute %d\n", rank, below(2000000));
        if (style == 2) fprintf(trace, "%d wait %d %d %d\n", rank, from, rank, tag);
        if (style != 3) fprintf(trace, "%d waitall\n", rank);
    }
}

/* Blocks differ by pair, and both ends work out the same size. */
static void write_counts(int count, int rank, int scale) {
    for (int peer = 0; peer < ranks; peer++) fprintf(trace, " %d", count + (rank + peer) % 3 * scale);
}

static void write_collective(int rank, int kind, int count, int root, int scale) {
    static const char *const NAMES[] = {"barrier",    "bcast",     "reduce",        "allreduce", "gather",
                                        "scatter",    "allgather", "alltoall",      "gatherv",   "scatterv",
                                        "allgatherv", "alltoallv", "reducescatter", "scan",      "exscan"};
    /* c: the count, m: this rank's own, l: a list of those, p: a list by pair, r: the root, f: flops */
    static const char *const FORMS[] = {"",    "cr",  "cfr", "cf",   "ccr", "ccr", "cc", "cc",
                                        "mlr", "lmr", "ml",  "TpTp", "lf",  "cf",  "cf"};
    fprintf(trace, "%d %s", rank, NAMES[kind]);
    for (const char *letter = FORMS[kind]; *letter; letter++) {
        if (*letter == 'l' || *letter == 'p') write_counts(count, *letter == 'p' ? rank : 0, scale);
        if (*letter == 'c' || *letter == 'm') fprintf(trace, " %d", count + (*letter == 'm' ? rank % 3 * scale : 0));
        if (*letter == 'T') fprintf(trace, " %d", ranks * (count + 2 * scale));
        if (*letter == 'r' || *letter == 'f') fprintf(trace, " %d", *letter == 'r' ? root : 1000 * root);
    }
    fputc('\n', trace);
}

static void write_trace(bool has_overheads) {
    for (int rank = 0; rank < ranks; rank++) fprintf(trace, "%d init\n", rank);
    for (int round = between(2, 6); round > 0; round--) {
        for (int rank = 0; rank < ranks; rank++)
            if (one_in(2)) fprintf(trace, "%d compute %d\n", rank, below(3000000));
        /* With overheads, the time of a scan depends on an order of waiting that a plan cannot express. */
        int kind = below(has_overheads ? 13 : 15), count = 1 + draw_count(), root = below(ranks),
            scale = below(3) * 500;
        for (int rank = 0; rank < ranks; rank++) write_collective(rank, kind, count, root, scale);
        write_messages();
    }
    for (int rank = 0; rank < ranks; rank++) fprintf(trace, "%d waitall\n%d finalize\n", rank, rank);
}

static void print_options(bool has_overheads) {
    static const char *const MODELS[] = {"SMPI", "LV08", "CM02"};
    static const char *const OPTIONS[] = {"smpi/bcast:flattree",
                                          "smpi/reduce:flat_tree",
                                          "smpi/allreduce:rdb",
                                          "smpi/allgather:ring",
                                          "network/crosstraffic:0",
                                          "network/TCP-gamma:20000",
                                          "smpi/send-is-detached-thresh:9000",
                                          "smpi/async-small-thresh:3000"};
    static const char *const ALLTOALLS[] = {"ring", "basic_linear", "bruck"};
    printf("-np %d -platform platform.xml -hostfile hostfile -replay trace.list", ranks);
    printf(" --cfg=network/optim:Full --cfg=network/model:%s", one_of(MODELS, 3));
    for (size_t i = 0; i < sizeof OPTIONS / sizeof *OPTIONS; i++)
        if (one_in(3)) printf(" --cfg=%s", OPTIONS[i]);
    if (one_in(2)) printf(" --cfg=smpi/alltoall:%s", one_of(ALLTOALLS, 3));
    if (has_overheads)
        printf(" --cfg=smpi/os:0:3e-6:1e-9;900:8e-6:0 --cfg=smpi/ois:0:2e-6:5e-10 --cfg=smpi/or:0:4e-6:2e-9");
    putchar('\n');
}

int main(int count, char **words) {
    FILE *hostfile = fopen("hostfile", "w"), *list = fopen("trace.list", "w");
    platform = fopen("platform.xml", "w");
    trace = fopen("trace.txt", "w");
    if (count != 2 || !hostfile || !list || !platform || !trace) abort();
    generator = test_random_seeded((uint32_t)strtoul(words[1], NULL, 10) * 2654435761U);
    ranks = between(2, MOST_RANKS);
    bool has_overheads = one_in(4);
    write_platform();
    for (int rank = 0; rank < ranks; rank++) fprintf(hostfile, "%s\n", hosts[below(host_count)]);
    fputs("trace.txt\n", list);
    write_trace(has_overheads);
    print_options(has_overheads);
    return fclose(hostfile) | fclose(list) | fclose(platform) | fclose(trace);
}
