#include "transport/shm/distance.h"

#include "base/copy.h"
#include "transport/shm/yield.h"

/* A load from a neighbour's cache takes up to 60 ns on Zen 3, and one from another die over 100. */
enum { FAR_NS = 85 };

/* A slow load counts for more than a quick one: prefetching can make many quick, however far the beacon, while an
 * interrupt makes one in a hundred slow. */
enum { SLOW_LOAD_WEIGHT = 4, FARNESS_MOST = 10 };

static const size_t SOUNDING_EVERY_BYTES = 128 * SH_KIB;

void sh_distance_flash(sh_shm *shm) {
    sh_yield_note_cpu(shm);
    atomic_store_explicit(&shm->beacons[shm->place.local_rank].flash, ++shm->beacon, memory_order_relaxed);
}

static void sound(sh_shm *shm, int local_rank) {
    sh_shm_endpoint *reader = &shm->endpoints[local_rank];
    const _Atomic uint32_t *beacon = &shm->beacons[local_rank].flash;
    (void)atomic_load_explicit(&shm->beacons[local_rank].blank, memory_order_relaxed);
    uint64_t before = sh_now_ns(), start = sh_now_ns();
    /* The address depends on the clock, so the load cannot begin before it is read. */
    uint32_t flash = atomic_load_explicit(beacon + (start >> 63), memory_order_acquire);
    uint64_t end = sh_now_ns();
    if (flash == reader->beacon_seen) return;
    reader->beacon_seen = flash;
    /* On this very core a slow load only means that the line was pushed out of the cache. */
    bool far = sh_yield_cpu_of(shm, local_rank) != sh_yield_cpu_of(shm, shm->place.local_rank) &&
               end - start > start - before + FAR_NS;
    if (far) reader->farness = (uint8_t)sh_min(reader->farness + (size_t)SLOW_LOAD_WEIGHT, FARNESS_MOST);
    if (!far && reader->farness > 0) reader->farness--;
}

void sh_distance_write_long(sh_shm *shm, int local_rank, char *to, const char *from, size_t bytes) {
    sh_shm_endpoint *reader = &shm->endpoints[local_rank];
    if (reader->bytes_to_sounding < bytes) {
        sound(shm, local_rank);
        reader->bytes_to_sounding = sh_max(SOUNDING_EVERY_BYTES, bytes);
    }
    reader->bytes_to_sounding -= bytes;
    if (reader->farness > SLOW_LOAD_WEIGHT)
        sh_copy_around_caches(to, from, bytes);
    else
        sh_copy_long(to, from, bytes);
    sh_distance_flash(shm);
}
