/* storm FIRST_SEED RUNS PROGRAM...: runs one job under `shoal run --survive` for each seed, taking the programs in
 * turn, and says where the ranks were when they died. It stops at the first job that hangs, goes wrong or leaves
 * something.
 * STORM_HOSTS spreads the jobs over hosts that share this machine's processes. STORM_CUTS=connections has ranks break
 * their own connections, and on the test cluster STORM_CUTS=PATH has them cut its links with that command. */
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
    char *cuts;  /* or null */
    int book_file, output_file;
    char output[16384];
    long deaths[ACTIVITY_COUNT], large_deaths, expulsions, cut_links;
    uint64_t expelled; /* in this run, a bit for each rank */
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
    bool has_survivor = false;
    for (int rank = 0; rank < storm->book->size; rank++) has_survivor |= storm->book->pages[rank].doing == FINISHED;
    /* The one rank that is not to be killed may be expelled. */
    return has_survivor ? state == 0 : state != 0 && storm->cuts && strstr(storm->output, "no rank has survived");
}

static bool may_be_cut(const ledger *book, int one, int other) {
    const page *first = &book->pages[one], *second = &book->pages[other];
    return first->broken_connections || second->broken_connections || book->is_cut[first->host][second->host];
}

/* The functions that look for a fault give null where all is well. */
static const char *fault_in_line(storm *storm, const char *line) {
    int loser, winner;
    /* NOLINTNEXTLINE(cert-err34-c): the numbers are ranks. */
    if (sscanf(line, "shoal: rank %d is expelled, and ends: it has lost rank %d", &loser, &winner) == 2) {
        storm->expelled |= (uint64_t)1 << loser;
        storm->expulsions++;
        return may_be_cut(storm->book, loser, winner) ? NULL : "a rank was expelled that is no end of a cut";
    }
    if (storm->cuts && (strstr(line, "holds no majority") || strstr(line, "no rank has survived"))) return NULL;
    return strstr(line, "was killed by SIGKILL") ? NULL : "a rank has ended in another way";
}

static const char *fault_in_output(storm *storm) {
    char *lines = strdup(storm->output), *rest = lines;
    const char *fault = NULL;
    storm->expelled = 0;
    for (char *line; !fault && (line = strsep(&rest, "\n"));)
        if (*line) fault = fault_in_line(storm, line);
    free(lines);
    int broken = 0;
    for (int rank = 0; rank < storm->book->size; rank++) broken += storm->book->pages[rank].broken_connections;
    bool costs_more = storm->book->breaks_connections && __builtin_popcountll(storm->expelled) > broken;
    return fault ?: costs_more ? "a broken connection has cost more than one rank" : NULL;
}

/* The dead too must have decided as the others did, as far as they got. Only a cut lets two part: one between
 * them or, where one has died since, one between its coordinator and the other. */
static const char *fault_between(const storm *storm, int one, int other) {
    const ledger *book = storm->book;
    const page *first = &book->pages[one], *second = &book->pages[other];
    bool may_part =
        may_be_cut(book, one, other) || (storm->cuts && (first->doing != FINISHED || second->doing != FINISHED));
    for (int at = 0; at < first->decision_count && at < second->decision_count; at++) {
        bool have_parted = (first->known_dead[at] >> other | second->known_dead[at] >> one) & 1;
        if (have_parted && may_part) return NULL;
        if (first->decisions[at] != second->decisions[at]) return "two ranks have decided differently";
    }
    return first->doing == FINISHED && first->decision_count < second->decision_count ? "a rank skipped a round" : NULL;
}

static const char *fault_in_ledger(const storm *storm) {
    const ledger *book = storm->book;
    const char *fault = NULL;
    for (int rank = 0; rank < book->size && !fault; rank++) {
        if (book->pages[rank].doing != FINISHED && !book->pages[rank].is_doomed && !(storm->expelled >> rank & 1))
            return "a rank that was to live has not finished";
        for (int other = 0; other < book->size && !fault; other++) fault = fault_between(storm, rank, other);
    }
    return fault;
}

static bool heal_links(char *command) {
    pid_t process;
    int state = -1;
    if (posix_spawn(&process, command, NULL, NULL, (char *[]){command, "heal", NULL}, environ) == 0)
        waitpid(process, &state, 0);
    return state == 0;
}

static const char *run(storm *storm, uint64_t seed, char *program) {
    static const int SIZES[] = {2, 3, 3, 4, 4, 4, 5, 5, 6, 7};
    uint64_t draws = seed << 16;
    /* Beyond 16 ranks, some pairs have no ring. */
    *storm->book = (ledger){.seed = seed, .size = draw(&draws, 50) ? SIZES[draw(&draws, SH_COUNT_OF(SIZES))] : 18};
    storm->book->spares_start_up = storm->hosts != NULL;
    storm->book->breaks_connections = storm->cuts && !storm->hosts;
    if (storm->cuts && storm->hosts) {
        snprintf(storm->book->link_command, sizeof storm->book->link_command, "%s", storm->cuts);
        storm->book->size = storm->book->size < HOSTS ? 2 * HOSTS : storm->book->size;
        if (!heal_links(storm->cuts)) return "the links cannot be healed";
    }
    for (int rank = 0; rank < MOST_RANKS; rank++) storm->book->pages[rank].doing = START_UP;
    if (!has_ended_well(storm, program)) return "the job has failed or hung";
    const char *fault = fault_in_output(storm);
    if (fault) return fault;
    while (storm->hosts && wait(NULL) > 0) continue; /* an engine does not wait for its own helpers */
    if (waitpid(-1, NULL, WNOHANG) != -1 || errno != ECHILD) return "a process has been left behind";
    for (const page *each = storm->book->pages; each < storm->book->pages + storm->book->size; each++) {
        storm->deaths[each->doing]++;
        storm->large_deaths += each->doing < AGREE && each->is_large;
    }
    for (int host = 1; host <= HOSTS; host++) storm->cut_links += storm->book->is_cut[host][host % HOSTS + 1];
    return fault_in_ledger(storm);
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
    printf("runs %ld deaths %ld expulsions %ld LARGE %ld", runs, deaths, storm->expulsions, storm->large_deaths);
    for (int doing = 0; doing < FINISHED; doing++) printf(" %s %ld", NAMES[doing], storm->deaths[doing]);
    puts("");
    long hits = !storm->cuts ? deaths : storm->hosts ? storm->cut_links : storm->expulsions;
    return hits > 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv) {
    if (argc < 4) return fputs("Usage: storm FIRST_SEED RUNS PROGRAM...\n", stderr), EXIT_FAILURE;
    long first = strtol(argv[1], NULL, 10), runs = strtol(argv[2], NULL, 10);
    static storm storm;
    char folder[] = "/tmp/shoal-storm-XXXXXX";
    storm.book_file = memfd_create("ledger", MFD_CLOEXEC);
    storm.hosts = getenv("STORM_HOSTS");
    storm.cuts = getenv("STORM_CUTS");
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
