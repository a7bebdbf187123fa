/* The grammar of a launch line: programs with their options, between colons or on the lines of a file. */
#include "options.h"

#include "base/hostfile.h"
#include "base/platform.h"

#define BLANKS " \t"
#define TIMEOUT_VARIABLE "MPIEXEC_TIMEOUT"

static bool is_at(char **cursor, const char *word) { return *cursor && strcmp(*cursor, word) == 0; }

static sh_program *last_program(const sh_launch *launch) { return &launch->programs[launch->program_count - 1]; }

/* Options go to the last program, until it has its command. */
static sh_program *open_program(sh_launch *launch) {
    if (launch->program_count && !last_program(launch)->command.count) return last_program(launch);
    launch->programs = sh_reallocate(launch->programs, ++launch->program_count, sizeof(sh_program));
    *last_program(launch) = (sh_program){0};
    return last_program(launch);
}

static shoal_status read_option(sh_launch *launch, sh_program *program, char ***cursor) {
    const char *name = **cursor;
    sh_rank_layout before;
    memcpy(&before, &launch->layout, sizeof before);
    SH_TRY(sh_option_read(launch, program, cursor));
    /* NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the copy has the same padding */
    if (program == launch->programs || memcmp(&before, &launch->layout, sizeof before) == 0) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "%s holds for the whole job, so give it before the first program", name);
}

/* Reads up to a colon or the end. After "--" the rest of the line is the command, colons and all. */
static shoal_status read_program(sh_launch *launch, char ***cursor) {
    sh_program *program = open_program(launch);
    while (**cursor && ***cursor == '-' && !is_at(*cursor, "--")) SH_TRY(read_option(launch, program, cursor));
    bool verbatim = is_at(*cursor, "--");
    for (*cursor += verbatim; **cursor && (verbatim || !is_at(*cursor, ":")); ++*cursor)
        sh_words_add(&program->command, **cursor);
    return SHOAL_OK;
}

static shoal_status check_command(const sh_launch *launch) {
    if (last_program(launch)->command.count || launch->wants_help || launch->wants_version) return SHOAL_OK;
    return sh_fail(SHOAL_INVALID, "no program to run; for example: shoal run -n 4 ./program");
}

static shoal_status read_programs(sh_launch *launch, char **words) {
    SH_TRY(read_program(launch, &words));
    while (*words++) {
        SH_TRY(check_command(launch));
        SH_TRY(read_program(launch, &words));
    }
    return SHOAL_OK;
}

/* Cuts off a word in which quotes may hold blanks. */
static shoal_status cut_word(char **text) {
    char *end = *text, quote = '\0';
    for (; **text && (quote || !strchr(BLANKS, **text)); ++*text) {
        if (quote ? **text == quote : **text == '"' || **text == '\'')
            quote = (char)(quote ? '\0' : **text);
        else
            *end++ = **text;
    }
    *text += strspn(*text, BLANKS);
    *end = '\0';
    return quote ? sh_fail(SHOAL_INVALID, "a quotation is not closed") : SHOAL_OK;
}

/* A line may hold only options, or end with a colon. */
static shoal_status read_config_line(void *context, char *line) {
    sh_launch *launch = context;
    char *rest = sh_words_take(&launch->kept, sh_duplicate_text(line));
    char **words = sh_allocate_zeroed(strlen(line) / 2 + 2, sizeof *words);
    shoal_status status = SHOAL_OK;
    size_t count = 0;
    while (*rest && *rest != '#' && status == SHOAL_OK) {
        words[count++] = rest;
        status = cut_word(&rest);
    }
    if (count && is_at(&words[count - 1], ":")) words[--count] = NULL;
    if (count && status == SHOAL_OK) status = read_programs(launch, words);
    free(words);
    return status;
}

static shoal_status read_config_file(sh_launch *launch) {
    const char *path = launch->config_file;
    if (launch->programs[0].command.count)
        return sh_fail(SHOAL_INVALID, "%s names the programs, so the line cannot name %s too", path,
                       launch->programs[0].command.items[0]);
    SH_TRY(sh_visit_lines(fopen(path, "re"), path, read_config_line, launch));
    return launch->config_file == path ? SHOAL_OK : sh_fail(SHOAL_INVALID, "%s names another file of programs", path);
}

/* To Hydra a negative time is none. */
static shoal_status inherit_timeout(sh_launch *launch) {
    const char *seconds = getenv(TIMEOUT_VARIABLE);
    if (!seconds || !*seconds || strcmp(seconds, "-1") == 0) return SHOAL_OK;
    return sh_parse_seconds(TIMEOUT_VARIABLE, seconds, &launch->timeout_ns);
}

shoal_status sh_launch_parse(sh_launch *launch, char **words) {
    *launch = (sh_launch){.grace_ns = 2 * SH_SECOND_NS};
    SH_TRY(inherit_timeout(launch));
    SH_TRY(read_programs(launch, words));
    if (launch->config_file) SH_TRY(read_config_file(launch));
    for (sh_program *program = launch->programs; program <= last_program(launch); program++) {
        if (!program->folder) program->folder = launch->folder;
        if (!program->cpus_per_rank) program->cpus_per_rank = launch->programs[0].cpus_per_rank;
    }
    return check_command(launch);
}

void sh_launch_free(sh_launch *launch) {
    for (size_t i = 0; i < launch->program_count; i++) {
        sh_program *program = &launch->programs[i];
        sh_words_free(&program->command);
        sh_words_free(&program->variables);
        sh_words_free(&program->proxy_options);
        free(program->hosts.items);
        free(program->file.items);
    }
    sh_hosts_free(&launch->hosts);
    sh_words_free(&launch->exported);
    sh_words_free(&launch->variables);
    sh_words_free(&launch->cpu_lists);
    sh_words_free(&launch->kept);
    free(launch->host_of);
    free(launch->programs);
}

const char *sh_program_variable(const sh_launch *launch, const sh_program *program, const char *name) {
    char **assignment = sh_words_find_variable(&program->variables, name);
    if (!assignment) assignment = sh_words_find_variable(&launch->variables, name);
    return assignment ? *assignment + strlen(name) + 1 : getenv(name);
}

const sh_program *sh_program_of(const sh_launch *launch, int rank) {
    const sh_program *program = launch->programs;
    for (; rank >= program->ranks; program++) rank -= program->ranks;
    return program;
}

bool sh_launch_survives(const sh_launch *launch) {
    const char *value = sh_program_variable(launch, launch->programs, "SHOAL_SURVIVE");
    return value && strcmp(value, "1") == 0;
}
