/* Reads the values of --map-by, --rank-by and --bind-to, in the words of Open MPI and of Hydra. Any that would not be
 * honoured is refused. */
#include "options.h"

#include <ctype.h>

static const char *const LEVELS[SH_LEVEL_COUNT] = {
    [SH_LEVEL_THREAD] = "hwthread, hwthreads, hwt",
    [SH_LEVEL_CORE] = "core, cores",
    [SH_LEVEL_L1] = "l1cache, l1dcache",
    [SH_LEVEL_L2] = "l2cache",
    [SH_LEVEL_L3] = "l3cache",
    [SH_LEVEL_NUMA] = "numa",
    [SH_LEVEL_PACKAGE] = "socket, package",
    [SH_LEVEL_HOST] = "node",
};

/* A value is words with colons between them. */
typedef struct cursor {
    const sh_option_use *use;
    const char *word; /* in lower case; empty at the end */
} cursor;

static size_t length_of(const cursor *at) { return strcspn(at->word, ":,"); }
static void advance(cursor *at) { at->word += length_of(at) + (at->word[length_of(at)] != '\0'); }

static cursor begin(const sh_option_use *use) {
    char *text = sh_words_take(&use->launch->kept, sh_duplicate_text(use->values[0]));
    for (char *letter = text; *letter; letter++) *letter = (char)tolower((unsigned char)*letter);
    return (cursor){use, text};
}

static bool take(cursor *at, const char *names) {
    bool is_there = sh_is_listed(names, at->word, length_of(at));
    if (is_there) advance(at);
    return is_there;
}

static sh_level take_level(cursor *at) {
    for (sh_level level = SH_LEVEL_THREAD; level < SH_LEVEL_COUNT; level++)
        if (take(at, LEVELS[level])) return level;
    return SH_LEVEL_NONE;
}

static shoal_status take_count(cursor *at, int *count) {
    char *text = sh_format("%.*s", (int)length_of(at), at->word);
    shoal_status status = sh_parse_count(at->use->name, text, count);
    free(text);
    advance(at);
    return status;
}

static shoal_status refuse(const sh_option_use *use, const char *choices) {
    return sh_fail(SHOAL_INVALID, "%s takes %s, not \"%s\"", use->name, choices, use->values[0]);
}

static shoal_status take_modifier(cursor *at) {
    sh_launch *launch = at->use->launch;
    if (strncmp(at->word, "pe=", strlen("pe=")) == 0) {
        at->word += strlen("pe=");
        return take_count(at, &at->use->program->cpus_per_rank);
    }
    if (take(at, "span"))
        launch->layout.spans = true;
    else if (take(at, "hwtcpus"))
        launch->layout.counts_threads = true;
    else if (take(at, "oversubscribe"))
        launch->oversubscribes = true;
    else if (take(at, "nooversubscribe"))
        launch->never_oversubscribes = true;
    else if (!take(at, "corecpus"))
        return refuse(at->use, "the modifiers PE=N, SPAN, HWTCPUS, OVERSUBSCRIBE and NOOVERSUBSCRIBE");
    return SHOAL_OK;
}

/* The rest of ppr:N:LEVEL. */
static shoal_status take_pattern(cursor *at, sh_rank_layout *layout) {
    int count;
    SH_TRY(take_count(at, &count));
    sh_level level = take_level(at);
    if (level == SH_LEVEL_NONE) return refuse(at->use, "ppr:N:LEVEL, with a level such as node or socket");
    *(level == SH_LEVEL_HOST ? &layout->ranks_per_host : &layout->ranks_per_object) = count;
    layout->map_by = level == SH_LEVEL_HOST ? SH_LEVEL_NONE : level;
    return SHOAL_OK;
}

shoal_status sh_option_map_by(const sh_option_use *use) {
    static const char RANKFILE[] = "rankfile:file=";
    if (strncasecmp(use->values[0], RANKFILE, strlen(RANKFILE)) == 0) {
        use->launch->rankfile = use->values[0] + strlen(RANKFILE);
        return SHOAL_OK;
    }
    sh_rank_layout *layout = &use->launch->layout;
    cursor at = begin(use);
    layout->is_mapped = true;
    if (take(&at, "ppr"))
        SH_TRY(take_pattern(&at, layout));
    else if (take(&at, "seq, sequential"))
        layout->is_sequential = true;
    else if (*at.word == ':')
        advance(&at);
    else if (!take(&at, "slot, board, machine") && !(layout->map_by = take_level(&at)))
        return refuse(use, "slot, node, seq, ppr:N:LEVEL, hwthread, core, l1cache to l3cache, numa or socket");
    while (*at.word) SH_TRY(take_modifier(&at));
    return SHOAL_OK;
}

shoal_status sh_option_rank_by(const sh_option_use *use) {
    cursor at = begin(use);
    sh_level level = take(&at, "slot, fill") ? SH_LEVEL_CORE : take_level(&at);
    use->launch->layout.rank_by = level;
    return level && !*at.word ? SHOAL_OK : refuse(use, "slot, fill, node, core, l1cache to l3cache, numa or socket");
}

shoal_status sh_option_bind_to(const sh_option_use *use) {
    sh_rank_layout *layout = &use->launch->layout;
    cursor at = begin(use);
    layout->bind_to = take(&at, "none, board, machine") ? SH_LEVEL_HOST : take_level(&at);
    if (isdigit((unsigned char)*at.word)) SH_TRY(take_count(&at, &layout->bind_count));
    if (take(&at, "overload-allowed")) use->launch->oversubscribes = true;
    take(&at, "if-supported");
    if (layout->bind_to && !*at.word) return SHOAL_OK;
    return refuse(use, "none, hwthread, core, l1cache to l3cache, numa or socket, with any count after a colon");
}

shoal_status sh_option_per_socket(const sh_option_use *use) {
    use->launch->layout.map_by = SH_LEVEL_PACKAGE;
    return sh_parse_count(use->name, use->values[0], &use->launch->layout.ranks_per_object);
}

/* Most of Open MPI's parameters only tune it. Some are other names for the options above. */
shoal_status sh_option_mca(const sh_option_use *use) {
    const char *key = use->values[0], *equals = strchr(key, '=');
    size_t length = strcspn(key, "=");
    sh_option_use same = {use->launch, use->program, key, {equals ? equals + 1 : use->values[1]}};
    if (sh_is_listed("rmaps_base_mapping_policy, rmaps_default_mapping_policy, rmaps", key, length))
        return sh_option_map_by(&same);
    if (sh_is_listed("rmaps_base_ranking_policy, rmaps_default_ranking_policy", key, length))
        return sh_option_rank_by(&same);
    if (sh_is_listed("hwloc_base_binding_policy, hwloc_default_binding_policy", key, length))
        return sh_option_bind_to(&same);
    if (sh_is_listed("plm_rsh_agent, plm_ssh_agent, orte_rsh_agent", key, length))
        use->launch->remote_shell = same.values[0];
    bool places = sh_is_listed("rmaps, hwloc", key, strcspn(key, "_=")) || strstr(key, "hostfile") ||
                  strstr(key, "rankfile") || strstr(key, "env_list");
    if (!places ||
        sh_is_listed("rmaps_base_oversubscribe, rmaps_base_verbose, hwloc_base_report_bindings", key, length))
        return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "%s %s would change where or how ranks run; say that with an option of `shoal run`",
                   use->name, key);
}
