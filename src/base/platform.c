#include "base/platform.h"

#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

uint64_t sh_now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * SH_SECOND_NS + (uint64_t)now.tv_nsec;
}

void sh_pause_ns(uint64_t duration_ns) {
    nanosleep(&(struct timespec){(time_t)(duration_ns / SH_SECOND_NS), (long)(duration_ns % SH_SECOND_NS)}, NULL);
}

void sh_futex_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout_ns) {
    struct timespec timeout = {(time_t)(timeout_ns / SH_SECOND_NS), (long)(timeout_ns % SH_SECOND_NS)};
    syscall(SYS_futex, word, FUTEX_WAIT, expected, &timeout, NULL, 0);
}

void sh_futex_wake_all(_Atomic uint32_t *word) { syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0); }

bool sh_read_process(pid_t process, void *to, uint64_t address, size_t bytes) {
    /* One call moves less than 2 GiB. */
    for (size_t done = 0; done < bytes;) {
        struct iovec here = {(char *)to + done, bytes - done};
        struct iovec there = {(void *)(uintptr_t)(address + done), bytes - done};
        ssize_t moved = process_vm_readv(process, &here, 1, &there, 1, 0);
        if (moved <= 0) return false;
        done += (size_t)moved;
    }
    return true;
}
