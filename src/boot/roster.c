#include "boot/roster.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

shoal_status sh_release_check(const sh_release *release, const char *who) {
    if (release->format == SH_ROSTER_FORMAT) return SHOAL_OK;
    return sh_fail(
        SHOAL_UNSUPPORTED,
        "%s is of Shoal %.*s (job format %d) and this program of Shoal %s (job format %d), which cannot work "
        "together: use one release for both",
        who, (int)sizeof release->name, release->name, (uint16_t)release->format, SHOAL_VERSION,
        (uint16_t)SH_ROSTER_FORMAT);
}

size_t sh_roster_bytes(int seat_count) {
    return sh_round_up(sizeof(sh_roster) +
                           (size_t)seat_count * (sizeof(sh_seat) + SH_ADDRESS_BYTES + SH_STATUS_RECORD_BYTES),
                       2 * SH_MIB);
}

static shoal_status map(int descriptor, int seat_count, sh_roster **roster) {
    void *memory = mmap(NULL, sh_roster_bytes(seat_count), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (memory == MAP_FAILED) return sh_fail_system("cannot map the job's shared memory");
    *roster = memory;
    return SHOAL_OK;
}

shoal_status sh_roster_create(int seat_count, int cpus, int *descriptor, sh_roster **roster) {
    uint8_t key[SH_KEY_BYTES];
    if (getentropy(key, sizeof key) != 0) return sh_fail_system("cannot draw the job's key");
    int file = memfd_create("shoal", MFD_CLOEXEC);
    if (file < 0) return sh_fail_system("cannot make the job's shared memory");
    shoal_status status = sh_grow_shared_memory(file, sh_roster_bytes(seat_count)) ?: map(file, seat_count, roster);
    if (status != SHOAL_OK) {
        close(file);
        return status;
    }
    (*roster)->release = SH_THIS_RELEASE;
    (*roster)->seat_count = seat_count;
    (*roster)->cpus = cpus;
    memcpy((*roster)->key, key, sizeof key);
    for (int seat = 0; seat < seat_count; seat++) (*roster)->seats[seat] = (sh_seat){.rank = seat, .cpu = SH_UNBOUND};
    *descriptor = file;
    return SHOAL_OK;
}

shoal_status sh_roster_map(int descriptor, sh_roster **roster) {
    sh_roster head;
    if (pread(descriptor, &head, sizeof head, 0) != sizeof head || head.release.format >> 24 != SH_ROSTER_FORMAT >> 24)
        return sh_fail(SHOAL_SYSTEM,
                       "descriptor %d, which %s names, is not the job's shared memory: a program between the launcher "
                       "and this one has closed it",
                       descriptor, SH_ROSTER_VARIABLE);
    SH_TRY(sh_release_check(&head.release, "the job's launcher"));
    return map(descriptor, head.seat_count, roster);
}

void sh_roster_unmap(sh_roster *roster) {
    if (roster) munmap(roster, sh_roster_bytes(roster->seat_count));
}

/* One that dies between the two steps leaves the count to whoever marks its own seat. */
bool sh_roster_depart(sh_roster *roster, int seat, sh_fate fate) {
    if (!atomic_compare_exchange_strong(&roster->seats[seat].fate, &(uint32_t){SH_PRESENT}, fate)) return false;
    atomic_fetch_add(&roster->departures, 1);
    return true;
}

static bool has_joined(const sh_seat *seat) {
    return atomic_load_explicit(&seat->standing, memory_order_acquire) == SH_JOINED;
}

/* The kernel numbers namespaces in 32 bits. Zero without /proc. */
static uint32_t own_pid_namespace(void) {
    struct stat file;
    return stat("/proc/self/ns/pid", &file) == 0 ? (uint32_t)file.st_ino : 0;
}

/* Relaxed, since nothing else is read on the strength of it. */
void sh_seat_note_namespace(sh_seat *seat) {
    atomic_store_explicit(&seat->pid_namespace, own_pid_namespace(), memory_order_relaxed);
}

/* It may finalize and exit between the first look and the signal. */
bool sh_seat_has_vanished(const sh_seat *seat) {
    uint32_t theirs = atomic_load_explicit(&seat->pid_namespace, memory_order_relaxed);
    return theirs && has_joined(seat) && kill(seat->process, 0) != 0 && errno == ESRCH &&
           theirs == own_pid_namespace() && has_joined(seat);
}
