/* A tool lies in libexec/shoal, and finds the launcher of its own installation from there. */
#include "common/relaunch.h"

#include "base/memory.h"

#include <string.h>
#include <unistd.h>

static size_t count_of(const char *const *words) {
    size_t count = 0;
    while (words[count]) count++;
    return count;
}

shoal_status sh_relaunch_with(const char *const *options, char *const *arguments) {
    enum { OWN_WORDS = 4 };
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) return sh_fail_system("cannot find the tool's own program");
    size_t count = count_of((const char *const *)arguments);
    char *launcher = sh_format("%.*s/../../bin/shoal", (int)(strrchr(self, '/') - self), self);
    const char **command = sh_allocate_zeroed(OWN_WORDS + count_of(options) + count + 1, sizeof *command);
    const char **end = command;
    *end++ = launcher, *end++ = "run";
    while (*options) *end++ = *options++;
    *end++ = "--", *end++ = self;
    memcpy(end, arguments, count * sizeof *command);
    execv(launcher, (char *const *)command);
    shoal_status status = sh_fail_system("cannot run %s", launcher);
    free(command);
    free(launcher);
    free(self);
    return status;
}

shoal_status sh_relaunch(int ranks, bool survives, char *const *arguments) {
    char *number = sh_format("%d", ranks);
    const char *options[] = {"--survive", ranks ? "-n" : NULL, number, NULL};
    shoal_status status = sh_relaunch_with(options + !survives, arguments);
    free(number);
    return status;
}
