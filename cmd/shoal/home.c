#include "home.h"

#include "base/memory.h"

#include <libgen.h>
#include <sys/auxv.h>

char *sh_home_path(const char *part) {
    char *self = realpath("/proc/self/exe", NULL);
    if (!self) self = realpath((const char *)getauxval(AT_EXECFN), NULL); /* no /proc, as in a bare chroot */
    char *path = sh_format("%s/%s", self ? dirname(dirname(self)) : "..", part);
    free(self);
    return path;
}

char *sh_home_tool(const char *name) {
    char *part = sh_format("libexec/shoal/shoal-%s", name);
    char *path = sh_home_path(part);
    free(part);
    return path;
}
