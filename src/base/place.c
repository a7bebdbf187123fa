#include "base/place.h"

#include "base/memory.h"
#include "base/number.h"
#include "base/status.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_PLACES = 48 };

/* The place's offset is an address until its object is found. */
static int try_object(struct dl_phdr_info *object, size_t bytes, void *context) {
    (void)bytes;
    sh_place *place = context;
    uint64_t offset = place->offset - object->dlpi_addr;
    for (const ElfW(Phdr) *part = object->dlpi_phdr; part < object->dlpi_phdr + object->dlpi_phnum; part++) {
        if (part->p_type != PT_LOAD || offset - part->p_vaddr >= part->p_memsz) continue;
        char *path = realpath(*object->dlpi_name ? object->dlpi_name : "/proc/self/exe", NULL);
        if (path && strlen(path) < sizeof place->object) memcpy(place->object, path, strlen(path));
        free(path);
        place->offset = offset;
        return 1;
    }
    return 0;
}

sh_place sh_place_of_site(sh_site site) {
    /* The address before the return address is in the call's own instruction, and so on its line. */
    sh_place place = {.offset = (uintptr_t)site.return_address - 1};
    snprintf(place.call, sizeof place.call, "%s", site.name ? site.name : "");
    if (site.return_address) dl_iterate_phdr(try_object, &place);
    return place;
}

/* The tool gets no environment, which keeps it from preloading an MPI and from fetching debug information. */
static FILE *start_tool(char **words, pid_t *tool) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return NULL;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    if (posix_spawnp(tool, words[0], &actions, NULL, words, (char *[]){NULL}) != 0) *tool = 0;
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    return fdopen(ends[0], "r");
}

/* Reads "FILE:LINE", perhaps with a remark after it. An unknown line is "?" or 0. */
static sh_source read_source(FILE *output) {
    sh_source source = {"", 0};
    char text[PATH_MAX], *colon = fgets(text, sizeof text, output) ? strrchr(text, ':') : NULL;
    if (colon) sh_scan_unsigned(&(const char *){colon + 1}, 0, SIZE_MAX, &source.line);
    if (source.line) snprintf(source.file, sizeof source.file, "%.*s", (int)(colon - text), text);
    return source;
}

/* Sees to those of the places that are in the same object as the first, and makes them null. */
static void look_up_object(const sh_place **places, size_t count, sh_source *sources) {
    enum { OPTIONS = 4 };
    const char *object = places[0]->object;
    char offsets[MOST_PLACES][24], *words[OPTIONS + MOST_PLACES + 1] = {"addr2line", "-s", "-e", (char *)object};
    size_t asked[MOST_PLACES], asked_count = 0;
    for (size_t at = 0; at < count; at++) {
        if (!places[at] || strcmp(places[at]->object, object) != 0) continue;
        snprintf(offsets[at], sizeof offsets[at], "%#" PRIx64, places[at]->offset);
        words[OPTIONS + asked_count] = offsets[at];
        asked[asked_count++] = at;
        places[at] = NULL;
    }
    pid_t tool = 0;
    FILE *output = start_tool(words, &tool);
    for (size_t at = 0; output && at < asked_count; at++) sources[asked[at]] = read_source(output);
    if (output) fclose(output);
    while (tool && waitpid(tool, NULL, 0) < 0 && errno == EINTR) continue;
}

static size_t index_of(const sh_place *place, const sh_place *const *places, size_t count) {
    size_t at = 0;
    while (at < count && (places[at]->offset != place->offset || strcmp(places[at]->object, place->object) != 0)) at++;
    return at;
}

sh_source *sh_sources_of(const sh_place *const *places, size_t count) {
    const sh_place *distinct[MOST_PLACES];
    sh_source found[MOST_PLACES + 1] = {0}; /* the last stays unknown */
    size_t distinct_count = 0, *indexes = sh_allocate_zeroed(count, sizeof *indexes);
    for (size_t at = 0; at < count; at++) {
        bool is_known = places[at] && *places[at]->object;
        indexes[at] = is_known ? index_of(places[at], distinct, distinct_count) : MOST_PLACES;
        if (indexes[at] == distinct_count && distinct_count < MOST_PLACES) distinct[distinct_count++] = places[at];
    }
    for (size_t at = 0; at < distinct_count; at++)
        if (distinct[at]) look_up_object(distinct + at, distinct_count - at, found + at);
    sh_source *sources = sh_allocate_zeroed(count, sizeof *sources);
    for (size_t at = 0; at < count; at++) sources[at] = found[indexes[at]];
    free(indexes);
    return sources;
}

void sh_add_source_to_error(const void *return_address) {
    sh_place place = sh_place_of_site((sh_site){.return_address = return_address});
    sh_source *source = sh_sources_of(&(const sh_place *){&place}, 1);
    if (source->line) sh_set_error("%s (at %s:%zu)", sh_error_text(), source->file, source->line);
    free(source);
}
