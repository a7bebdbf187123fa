/* What a Shoal call returns. The numbers never change; later releases may add more. */
#ifndef SHOAL_STATUS_H
#define SHOAL_STATUS_H

typedef enum shoal_status {
    SHOAL_OK = 0,
    SHOAL_INVALID = 1,      /* a wrong argument, setting or input file */
    SHOAL_NO_MEMORY = 2,    /* the data does not fit in memory */
    SHOAL_SYSTEM = 3,       /* the operating system or the launcher refused something */
    SHOAL_UNSUPPORTED = 4,  /* Shoal does not do this */
    SHOAL_NOT_FOUND = 5,    /* nothing has that name */
    SHOAL_TRUNCATED = 6,    /* a message is longer than the buffer given for it */
    SHOAL_MISMATCH = 7,     /* members disagree about a collective */
    SHOAL_CANCELLED = 8,    /* the call, or the one at its other end, was cancelled */
    SHOAL_TIMED_OUT = 9,    /* the deadline passed */
    SHOAL_DEADLOCK = 10,    /* the call waits for ranks that can never answer */
    SHOAL_PEER_FAILED = 11, /* a rank that the call needs is dead */
    SHOAL_REVOKED = 12,     /* the group was revoked */
    SHOAL_APPLICATION = 13  /* a function of the program's own reported an error */
} shoal_status;

#endif
