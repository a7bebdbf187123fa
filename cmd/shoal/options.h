/* The options of a launch line, and what each of them sets. */
#ifndef SH_CMD_OPTIONS_H
#define SH_CMD_OPTIONS_H

#include "launch.h"

/* An option as it stands on the line. */
typedef struct sh_option_use {
    sh_launch *launch;
    sh_program *program;
    const char *name;
    const char *values[2];
} sh_option_use;

/* Applies the option at `*cursor`, and moves past it and its values. */
shoal_status sh_option_read(sh_launch *launch, sh_program *program, char ***cursor);

/* `what` names it in the error. */
shoal_status sh_parse_seconds(const char *what, const char *text, uint64_t *time_ns);

/* The options of mapping, ranking and binding, in layout.c. */
shoal_status sh_option_map_by(const sh_option_use *use);
shoal_status sh_option_rank_by(const sh_option_use *use);
shoal_status sh_option_bind_to(const sh_option_use *use);
shoal_status sh_option_per_socket(const sh_option_use *use);
shoal_status sh_option_mca(const sh_option_use *use);

/* Whether the first `length` letters of `word` are among the `names`, which a comma and a space separate. */
bool sh_is_listed(const char *names, const char *word, size_t length);

#endif
