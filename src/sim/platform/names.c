#include "sim/platform/names.h"

#include "base/memory.h"

const char *sh_names_add(sh_names *names, const char *name, int index) {
    if (!names->object) {
        json_set_alloc_funcs(sh_allocate, free);
        names->object = json_object();
    }
    if (json_object_get(names->object, name)) return NULL;
    json_object_set_new_nocheck(names->object, name, json_integer(index));
    return json_object_iter_key(json_object_iter_at(names->object, name));
}
