/* The roster heads the shared memory of a job's ranks on one host, and says how each of them stands. Whoever starts
 * the ranks makes it: `shoal run`, a lone program, or the call that runs ranks as threads. It is a memfd, so it goes
 * when its last holder does. Beyond the roster the file is the transport's, which grows it. */
#ifndef SH_BOOT_ROSTER_H
#define SH_BOOT_ROSTER_H

#include "base/platform.h"
#include "base/status.h"

/* How a rank finds its place: "DESCRIPTOR,SEAT". */
#define SH_ROSTER_VARIABLE "SHOAL_JOB"

typedef enum sh_standing {
    SH_ABSENT, /* has not joined, and perhaps never will */
    SH_JOINED,
    SH_FINALIZED,
    SH_ABORTED /* asked for the job to end, with `exit_code`, and has said why */
} sh_standing;

typedef struct sh_seat {
    _Alignas(SH_LINE_BYTES) _Atomic uint32_t standing; /* by the rank; releases the fields below */
    int32_t exit_code;
    int32_t process;
} sh_seat;

/* All but the seats is written by its maker, before any rank starts. */
typedef struct sh_roster {
    uint64_t format; /* SH_ROSTER_FORMAT: ranks and launcher may come from different releases */
    int32_t seat_count;
    int32_t cpus; /* that the ranks have between them, after any quota */
    sh_seat seats[];
} sh_roster;

shoal_status sh_roster_create(int seat_count, int cpus, int *descriptor, sh_roster **roster);
shoal_status sh_roster_map(int descriptor, sh_roster **roster);
void sh_roster_unmap(sh_roster *roster);

/* Where the roster ends in its file: a whole number of huge pages. */
size_t sh_roster_bytes(int seat_count);

#endif
