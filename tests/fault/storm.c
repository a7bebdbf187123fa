/* storm FIRST_SEED RUNS PROGRAM...: runs one job under `shoal run --survive` for each seed, taking the programs in
 * turn, and says where the ranks were when they died. It stops at the first job that hangs, goes wrong or leaves
 * something.
 * STORM_HOSTS spreads the jobs over hosts that share this machine's processes. */
#include "fault/storm.h"

#include "base/status.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define AS_TEXT(name) #name,
static const char *const NAMES[] = {ACTIVITIES(AS_TEXT)};

typedef struct storm {
    ledger *book;
    char *hosts; /* or null */
    int book_file, output_file;
    char output[16384];
    long deaths[ACTIVITY_COUNT], large_deaths;
} storm;

static bool has_ended_well(storm *storm, char *program) {
    char ranks[16], path[64];
    snprintf(ranks, sizeof ranks, "%d", storm->book->size);
    snprintf(path, sizeof path, "/proc/%d/fd/%d", getpid(), storm->book_file);
    char *line[] = {"shoal", "run", "--survive", "--timeout", "30", "--hosts", storm->hosts ?: "localhost",
                    "-n",    ranks, program,     path,        NULL};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, storm->output_file, STDERR_FILENO);
    pid_t process;
    int state = -1;
    if (ftruncate(storm->output_file, 0) == 0 && lseek(storm->output_file, 0, SEEK_SET) == 0 &&
        posix_spawnp(&process, line[0], &actions, NULL, line, environ) == 0)
        waitpid(process, &state, 0);
    posix_spawn_file_actions_destroy(&actions);
    ssize_t bytes = pread(storm->output_file, storm->output, sizeof storm->output - 1, 0);
    storm->output[bytes > 0 ? bytes : 0] = 0;
    return state == 0;
}

static bool reports_only_kills(const char *output) {
    for (const char *line = output; *line; line += strcspn(line, "\n") + (strchr(line, '\n') != NULL))
        if (!memmem(line, strcspn(line, "\n"), "was killed by SIGKILL", strlen("was killed by SIGKILL"))) return false;
    return true;
}

/* The dead too must have decided as the others did, as far as they got. Null where all is well. */
static const char *fault_in(const ledger *book) {
    const page *longest = book->pages, *end = book->pages + book->size;
    for (const page *each = book->pages; each < end; each++)
        if (each->decision_count > longest->decision_count) longest = each;
    for (const page *each = book->pages; each < end; each++) {
        if (each->doing != FINISHED && !each->is_doomed) return "a rank that was to live has not finished";
        if (each->doing == FINISHED && each->decision_count != longest->decision_count) return "a rank skipped a round";
        for (int at = 0; at < each->decision_count; at++)
            if (each->decisions[at] != longest->decisions[at]) return "two ranks have decided differently";
    }
    return NULL;
}

static const char *run(storm *storm, uint64_t seed, char *program) {
    static const int SIZES[] = {2, 3, 3, 4, 4, 4, 5, 5, 6, 7};
    uint64_t draws = seed << 16;
    /* Beyond 16 ranks, some pairs have no ring. */
    *storm->book = (ledger){.seed = seed, .size = draw(&draws, 50) ? SIZES[draw(&draws, SH_COUNT_OF(SIZES))] : 18};
    storm->book->spares_start_up = storm->hosts != NULL;
    for (int rank = 0; rank < MOST_RANKS; rank++) storm->book->pages[rank].doing = START_UP;
    if (!has_ended_well(storm, program)) return "the job has failed or hung";
    if (!reports_only_kills(storm->output)) return "a rank has ended in another way";
    while (storm->hosts && wait(NULL) > 0) continue; /* an engine does not wait for its own helpers */
    if (waitpid(-1, NULL, WNOHANG) != -1 || errno != ECHILD) return "a process has been left behind";
    for (const page *each = storm->book->pages; each < storm->book->pages + storm->book->size; each++) {
        storm->deaths[each->doing]++;
        storm->large_deaths += each->doing < AGREE && each->is_large;
    }
    return fault_in(storm->book);
}

static int describe_failure(const storm *storm, const char *program, const char *fault) {
    printf("seed %ju, %s: %s\n%s", (uintmax_t)storm->book->seed, program, fault, storm->output);
    for (int rank = 0; rank < storm->book->size; rank++) {
        const page *own = &storm->book->pages[rank];
        printf("rank %d%s: %s, after", rank, own->is_doomed ? " (doomed)" : "", NAMES[own->doing]);
        for (int at = 0; at < own->decision_count; at++) printf(" %jx", (uintmax_t)own->decisions[at]);
        puts("");
    }
    if (!strstr(storm->output, "ucp_request.c") || !strstr(storm->output, "Assertion")) return EXIT_FAILURE;
    puts("skipped: UCX failed an assertion of its own, as docs/failures.md says it can");
    return 77;
}

static int summarize(const storm *storm, long runs) {
    long deaths = 0;
    for (int doing = 0; doing < FINISHED; doing++) deaths += storm->deaths[doing];
    printf("runs %ld deaths %ld LARGE %ld", runs, deaths, storm->large_deaths);
    for (int doing = 0; doing < FINISHED; doing++) printf(" %s %ld", NAMES[doing], storm->deaths[doing]);
    puts("");
    return deaths > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    if (argc < 4) return fputs("Usage: storm FIRST_SEED RUNS PROGRAM...\n", stderr), EXIT_FAILURE;
    long first = strtol(argv[1], NULL, 10), runs = strtol(argv[2], NULL, 10);
    static storm storm;
    char folder[] = "/tmp/shoal-storm-XXXXXX";
    storm.book_file = memfd_create("ledger", MFD_CLOEXEC);
    storm.hosts = getenv("STORM_HOSTS");
    storm.output_file = memfd_create("output", MFD_CLOEXEC);
    if (ftruncate(storm.book_file, sizeof(ledger)) != 0 || !mkdtemp(folder)) return perror("storm"), EXIT_FAILURE;
    storm.book = mmap(NULL, sizeof(ledger), PROT_READ | PROT_WRITE, MAP_SHARED, storm.book_file, 0);
    /* Whatever a job leaves comes here: its orphans to this process, and its files to that folder. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    setenv("TMPDIR", folder, 1);
    const char *fault = NULL;
    char *program = NULL;
    for (long seed = first; seed < first + runs && !fault; seed++)
        fault = run(&storm, (uint64_t)seed, program = argv[3 + seed % (argc - 3)]);
    if (rmdir(folder) != 0 && !fault) fault = "a file has been left behind";
    return fault ? describe_failure(&storm, program, fault) : summarize(&storm, runs);
}
