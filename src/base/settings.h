/* The SHOAL_ environment variables, all in one table. docs/settings.md describes each. */
#ifndef SH_BASE_SETTINGS_H
#define SH_BASE_SETTINGS_H

#include "base/status.h"

typedef enum sh_transport_choice {
    SH_TRANSPORT_AUTO,
    SH_TRANSPORT_SHM,
    SH_TRANSPORT_TCP,
    SH_TRANSPORT_UCX
} sh_transport_choice;

enum { SH_SETTING_TEXT_BYTES = 256 };

typedef struct sh_range {
    int first, last;
} sh_range;

typedef struct sh_settings {
    int transport; /* an sh_transport_choice */
    int reproducible, survive, strict;
    char interface[SH_SETTING_TEXT_BYTES]; /* empty for any */
    sh_range ports;                        /* zero for any */
    int host_timeout_seconds;
} sh_settings;

/* Fills in every setting, from the environment or its default. A bad value is an error that lists the good ones. */
shoal_status sh_settings_read(sh_settings *settings);

#endif
