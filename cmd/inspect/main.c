/* `shoal inspect`: reads the status records of a running job's ranks. The job takes no notice, so it works on a stopped
 * one too. */
#include "jobs.h"

#include "base/memory.h"
#include "base/number.h"
#include "check/status_record.h"
#include "trace/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

enum { EXIT_USAGE = 2, READING_TRIES = 100 };

static const char HELP[] =
    "Usage: shoal inspect [PID]\n\n"
    "Shows what each rank of a running job waits for, and since when. PID is the job's launcher or any of its ranks;\n"
    "without it, every job of yours is shown. It shows the ranks on this host.\n\n"
    "  -h, --help  show this text\n\n"
    "Example:\n  shoal inspect 4242";

/* Says whether the rank waits, and the copy is whole. */
static bool read_status_record(const sh_status_record *shared, sh_status_record *copy) {
    for (int tries = 0; tries < READING_TRIES; tries++, sh_pause_ns(10 * SH_MICROSECOND_NS)) {
        uint32_t sequence = atomic_load(&shared->sequence);
        memcpy(copy, shared, sizeof *copy);
        sh_keep_order(); /* which keeps loads in order */
        if (sequence % 2 == 0 && sequence == atomic_load(&shared->sequence)) return copy->updated_ns != 0;
    }
    return false;
}

static const char *standing_in_words(const sh_local_process *entry) {
    switch (atomic_load(&entry->standing)) {
    case SH_ABSENT: return "not yet joined";
    case SH_JOINED: return "running";
    case SH_IDLE:
    case SH_FINALIZED: return "finalized";
    default: return "ended";
    }
}

/* Whole seconds, so that ranks which came at about the same time share a line. */
static char *describe_wait(const sh_status_record *record, const sh_source *source, uint64_t now_ns) {
    sh_text text = {0};
    sh_text_add(&text, "waiting for %llu s in %s", (unsigned long long)((now_ns - record->since_ns) / SH_SECOND_NS),
                record->place.call);
    if (source->line) sh_text_add(&text, " at %s:%zu", source->file, source->line);
    sh_text_add(&text, "%s%s", record->needs, sh_status_record_is_current(record, now_ns) ? "" : " (stopped)");
    return text.bytes;
}

static void print_heading(const sh_host_table *host_table) {
    char path[64], name[32] = "";
    snprintf(path, sizeof path, "/proc/%d/comm", host_table->entries[0].process);
    FILE *file = fopen(path, "re");
    if (file && fgets(name, sizeof name, file)) name[strcspn(name, "\n")] = '\0';
    if (file) fclose(file);
    printf("%s: %d rank%s on this host; rank %d is process %d", *name ? name : "a job", host_table->local_size,
           host_table->local_size == 1 ? "" : "s", host_table->entries[0].rank, host_table->entries[0].process);
}

static void print_job(sh_host_table *host_table) {
    size_t entries = (size_t)host_table->local_size, ranks = 0;
    sh_status_record *records = sh_allocate_zeroed(entries, sizeof *records);
    const sh_place **places = sh_allocate_zeroed(entries, sizeof(sh_place *));
    for (size_t local_rank = 0; local_rank < entries; local_rank++) {
        bool waits = read_status_record(sh_host_table_status_record(host_table, (int)local_rank), &records[local_rank]);
        if (waits && atomic_load(&host_table->entries[local_rank].standing) == SH_JOINED)
            places[local_rank] = &records[local_rank].place;
        ranks = sh_max(ranks, (size_t)host_table->entries[local_rank].rank + 1);
    }
    uint64_t now_ns = sh_now_ns();
    sh_source *sources = sh_sources_of(places, entries);
    char **phrases = sh_allocate_zeroed(ranks, sizeof *phrases);
    for (size_t local_rank = 0; local_rank < entries; local_rank++)
        phrases[host_table->entries[local_rank].rank] =
            places[local_rank] ? describe_wait(&records[local_rank], &sources[local_rank], now_ns)
                               : sh_duplicate_text(standing_in_words(&host_table->entries[local_rank]));
    sh_text lines = {0};
    sh_text_add_grouped(&lines, phrases, ranks, ranks);
    print_heading(host_table);
    puts(lines.bytes);
    free(lines.bytes);
    free(phrases);
    free(sources);
    free(places);
    free(records);
}

static shoal_status inspect(pid_t process) {
    sh_found_jobs jobs = {0};
    SH_TRY(sh_jobs_find(&jobs, process));
    for (size_t at = 0; at < jobs.count; at++) print_job(jobs.items[at].host_table);
    sh_jobs_free(&jobs);
    if (fflush(stdout) != 0 || ferror(stdout)) return sh_fail_system("cannot write what the ranks wait for");
    if (jobs.count) return SHOAL_OK;
    return process ? sh_fail(SHOAL_NOT_FOUND, "process %d is no part of a job of this release of Shoal", process)
                   : sh_fail(SHOAL_NOT_FOUND, "no job of yours is running on this host");
}

int main(int count, char **words) {
    if (count == 2 && (strcmp(words[1], "--help") == 0 || strcmp(words[1], "-h") == 0)) return puts(HELP) < 0;
    long process = 0;
    if (count > 2 || (count == 2 && !sh_parse_integer(words[1], 1, INT_MAX, &process))) {
        sh_say("inspect takes one process number at most, not \"%s\"; see `shoal inspect --help`", words[count - 1]);
        return EXIT_USAGE;
    }
    if (inspect((pid_t)process) == SHOAL_OK) return EXIT_SUCCESS;
    sh_say("%s", sh_error_text());
    return EXIT_FAILURE;
}
