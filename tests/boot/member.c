/* A rank that only joins its job, for the tests of launchers.
 *
 *   member                     checks the next rank's address and key, prints its own place, and leaves
 *   member crash|quit RANK     that rank dies, or exits without leaving; the others wait for ever
 *   member abort RANK CODE     that rank aborts the job; the others wait for ever
 *   member wait                says "joined", and waits for ever
 *   member run PROGRAM         runs the program as its child, and goes on as in the first form */
#include "boot/job.h"

#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* The job's key, and then bytes that depend on the rank. The lengths run from the shortest to the longest. */
static size_t make_address(const sh_job *job, int rank, uint8_t *address) {
    size_t bytes = sh_min(SH_KEY_BYTES + (size_t)(rank % 5) * 1100, SH_ADDRESS_BYTES);
    memcpy(address, job->host_table->key, SH_KEY_BYTES);
    for (size_t i = SH_KEY_BYTES; i < bytes; i++) address[i] = (uint8_t)(i * 7 + (size_t)rank);
    return bytes;
}

static shoal_status check_next_rank(sh_job *job) {
    uint8_t expected[SH_ADDRESS_BYTES], found[SH_ADDRESS_BYTES];
    SH_TRY(sh_job_publish(job, expected, make_address(job, job->rank, expected), 0));
    int next = (job->rank + 1) % job->size;
    size_t bytes;
    SH_TRY(sh_job_look_up(job, next, found, &bytes));
    while (bytes == 0) {
        usleep(5000);
        SH_TRY(sh_job_look_up(job, next, found, &bytes));
    }
    if (bytes == make_address(job, next, expected) && memcmp(found, expected, bytes) == 0) return SHOAL_OK;
    return sh_fail(SHOAL_MISMATCH, "rank %d got a wrong address for rank %d", job->rank, next);
}

static void describe(const sh_job *job) {
    printf("rank %d of %d program %d host %d of %d local %d of %d cpu %d of %d\n", job->rank, job->size, job->program,
           sh_job_host_of(job, job->rank), job->host_count, job->local_rank, job->host_table->local_size,
           job->host_table->entries[job->local_rank].cpu, job->host_table->cpus);
}

static _Noreturn void misbehave(sh_job *job, char **words) {
    if (strcmp(words[0], "wait") == 0) {
        puts("joined");
        fflush(stdout);
    } else if (job->rank == atoi(words[1])) {
        fprintf(stderr, "rank %d will %s\n", job->rank, words[0]);
        if (strcmp(words[0], "crash") == 0) raise(SIGKILL);
        if (strcmp(words[0], "abort") == 0) sh_job_abort(job, atoi(words[2]));
        _exit(EXIT_SUCCESS);
    }
    for (;;) pause();
}

static shoal_status run_child(char **command) {
    pid_t child;
    int state = -1;
    if (posix_spawn(&child, command[0], NULL, NULL, command, environ) == 0) waitpid(child, &state, 0);
    return state == 0 ? SHOAL_OK : sh_fail(SHOAL_SYSTEM, "%s has failed", command[0]);
}

int main(int count, char **words) {
    static sh_job job;
    shoal_status status = sh_job_join(&job);
    bool has_child = count > 2 && strcmp(words[1], "run") == 0;
    if (status == SHOAL_OK && count > 1 && !has_child) misbehave(&job, words + 1);
    if (status == SHOAL_OK && has_child) status = run_child(words + 2);
    if (status == SHOAL_OK) status = check_next_rank(&job);
    if (status != SHOAL_OK) {
        sh_say("%s", sh_error_text());
        return EXIT_FAILURE;
    }
    describe(&job);
    sh_job_leave(&job);
    return EXIT_SUCCESS;
}
