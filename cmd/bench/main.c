/* `shoal bench`: starts a job of itself, unless it is a rank already, and then runs the benchmark in bench/. */
#include "base/memory.h"
#include "base/status.h"
#include "bench.h"
#include "native_calls.h"

#include <string.h>
#include <unistd.h>

enum { DEFAULT_RANKS = 2 };

/* Shoal's launcher, Slurm, Hydra and PRRTE each set one of these. */
static bool was_launched(void) { return getenv("PMI_RANK") || getenv("PMIX_RANK"); }

/* Becomes `shoal run -n RANKS -- THIS --join ARGUMENTS`, or returns why it cannot. */
static shoal_status launch(int ranks, int argc, char **argv) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) return sh_fail_system("cannot find the benchmark's own program");
    char *launcher = sh_format("%.*s/../../bin/shoal", (int)(strrchr(self, '/') - self), self);
    char *count = sh_format("%d", ranks);
    char *head[] = {launcher, "run", "-n", count, "--", self, "--join"};
    char **command = sh_allocate_zeroed(SH_COUNT_OF(head) + (size_t)argc, sizeof *command);
    memcpy(command, head, sizeof head);
    memcpy(command + SH_COUNT_OF(head), argv + 1, (size_t)(argc - 1) * sizeof *command);
    execv(launcher, command);
    shoal_status status = sh_fail_system("cannot run %s", launcher);
    free(command);
    free(count);
    free(launcher);
    free(self);
    return status;
}

int main(int argc, char **argv) {
    bench_options options;
    bench_parse(&options, argc, argv);
    if (options.join || (!options.ranks && was_launched()))
        return bench_run(&options, options.native ? &bench_native_calls : &bench_mpi_calls);
    if (options.help || options.error[0]) return bench_explain(&options);
    launch(options.ranks ? options.ranks : DEFAULT_RANKS, argc, argv);
    sh_say("%s", sh_error_text());
    return EXIT_FAILURE;
}
