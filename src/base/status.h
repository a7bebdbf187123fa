/* Failures. The function that first recognises one words it with sh_fail; its callers only pass the status up.
 * The words belong to the calling thread, and last until its next failure. */
#ifndef SH_BASE_STATUS_H
#define SH_BASE_STATUS_H

#include "base/compiler.h"

#include <shoal/status.h>

enum { SH_ERROR_TEXT_BYTES = 4096 };

/* The one macro that hides control flow: returns the status of `call` unless it is SHOAL_OK. */
#define SH_TRY(call)                                        \
    do {                                                    \
        shoal_status tried_ = (call);                       \
        if (SH_UNLIKELY(tried_ != SHOAL_OK)) return tried_; \
    } while (0)

/* Records the cause and yields `status`. sh_error_text() may be among the values, to add context to a cause.
 * A macro, so that the compiler and the analyser see which status comes back. */
#define sh_fail(status, ...) (sh_set_error(__VA_ARGS__), (shoal_status)(status))

/* The same for a failed system call: appends the text of errno, and any resource limit that may be behind it. */
#define sh_fail_system(...) (sh_set_system_error(__VA_ARGS__), (shoal_status)SHOAL_SYSTEM)

SH_COLD SH_PRINTF(1, 2) void sh_set_error(const char *format, ...);
SH_COLD SH_PRINTF(1, 2) void sh_set_system_error(const char *format, ...);
const char *sh_error_text(void);

/* Writes "shoal: TEXT\n" to standard error in one piece. */
SH_COLD SH_PRINTF(1, 2) void sh_say(const char *format, ...);

/* For a process that is about to end: fflush(NULL), except that it passes over the streams that other threads hold, as
 * one does that waits for input. */
SH_COLD void sh_flush_streams(void);

#endif
