/* A table from names to indices. A zeroed table is empty. */
#ifndef SH_SIM_PLATFORM_NAMES_H
#define SH_SIM_PLATFORM_NAMES_H

#include "base/map.h"

#include <stdlib.h>

enum { SH_NO_INDEX = -1 };

typedef struct sh_names {
    sh_map map;
} sh_names;

int sh_names_find(const sh_names *names, const char *name);

/* Returns the table's own copy of the name, or null if the name is taken. */
const char *sh_names_add(sh_names *names, const char *name, int index);

static inline void sh_names_destroy(sh_names *names) { sh_map_destroy(&names->map, free); }

#endif
