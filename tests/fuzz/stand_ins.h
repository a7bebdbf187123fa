/* What the linker puts in the place of the clock, of threads, of the network and of other programs. */
#ifndef SH_TESTS_FUZZ_STAND_INS_H
#define SH_TESTS_FUZZ_STAND_INS_H

#include "fuzz/fuzz.h"
#include "transport/tcp/internal.h"

/* The transport that was opened last. It does not listen, and its control thread never starts. */
extern sh_tcp *fuzz_tcp;

/* The other end of its last socket, which is a socket pair whatever the address; or -1. The target takes it. */
extern int fuzz_connected;

/* The clock moves only by sh_pause_ns. */

#endif
