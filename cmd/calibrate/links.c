/* Measures the links between hosts: their steady rate, what they let through at once after a rest, as a shaper or a
 * cloud's allowance does, and whether a host can take in more than one other can send. */
#include "calibration.h"

#include "base/limits.h"

#include <math.h>

#define STEADY_SECONDS 0.04
#define BURST_SECONDS 0.008

/* Beyond this a link is as fast as the processors, whose noise would pass for a burst. */
#define FASTEST_SHAPED_BANDWIDTH 1.3e9

enum { TRIES = 5, MOST_BYTES = 1 << 28 };

/* In messages that need no rendezvous. */
static void pour(const sh_pair *buffers, MPI_Comm comm, bool sends, int peer, size_t bytes) {
    for (size_t part; (part = sh_min(bytes, SH_HOST_EAGER_BYTES)); bytes -= part)
        if (sends)
            MPI_Send(buffers->out, (int)part, MPI_BYTE, peer, 0, comm);
        else
            MPI_Recv(buffers->in, (int)SH_HOST_EAGER_BYTES, MPI_BYTE, peer, 0, comm, MPI_STATUS_IGNORE);
}

/* The least of some tries, each until its receipt is back. Both ranks get it. */
static double time_pouring(const sh_pair *pair, size_t bytes, double rest, int tries) {
    double least = INFINITY;
    while (tries--) {
        sh_spin(rest);
        sh_round_trip(pair, 0);
        double start = sh_seconds_now();
        pour(pair, pair->comm, pair->leads, pair->leads, bytes);
        sh_round_trip(pair, 0);
        least = fmin(least, sh_seconds_now() - start);
    }
    MPI_Bcast(&least, 1, MPI_DOUBLE, 0, pair->comm);
    return least;
}

static double measure_burst(const sh_pair *pair, double bandwidth, double round_trip) {
    double burst = 0;
    for (int times = 1; times <= 16; times *= 4) {
        double seconds = times * BURST_SECONDS, bytes = seconds * bandwidth;
        burst = bytes - (time_pouring(pair, (size_t)bytes, 1.5 * seconds, TRIES) - round_trip) * bandwidth;
        if (burst < bytes / 2) return burst > bytes / 10 ? burst : 0;
    }
    return burst;
}

void sh_measure_links(const sh_pair *pair, sh_links *links) {
    double round_trip = time_pouring(pair, 0, 0, 2 * TRIES), enough = fmax(STEADY_SECONDS, 4 * round_trip);
    size_t bytes = 4 * SH_KIB;
    while (bytes < MOST_BYTES && time_pouring(pair, bytes, 0, 1) < enough) bytes *= 2;
    time_pouring(pair, bytes, 0, 1);
    *links = (sh_links){(double)bytes / fmax(time_pouring(pair, bytes, 0, TRIES) - round_trip, 1e-9), 0, 0, 0};
    if (links->bandwidth < FASTEST_SHAPED_BANDWIDTH)
        links->burst_bytes = measure_burst(pair, links->bandwidth, round_trip);
}

void sh_measure_inbound(const sh_survey *survey, const sh_pair *buffers, sh_links *links) {
    size_t senders = sh_min(survey->host_count - 1, SH_MOST_SENDERS);
    size_t bytes =
        sh_round_up((size_t)(2 * STEADY_SECONDS * links->bandwidth + 4 * links->burst_bytes) + 1, 4 * SH_KIB);
    links->inbound_bandwidth = links->bandwidth;
    for (int try = 0; senders > 1 && try < TRIES / 2; try++) {
        MPI_Barrier(MPI_COMM_WORLD);
        double start = sh_seconds_now();
        for (size_t host = 1; host <= senders; host++)
            if (survey->rank == 0 || survey->rank == survey->hosts[host].first_rank)
                pour(buffers, MPI_COMM_WORLD, survey->rank != 0, survey->rank ? 0 : MPI_ANY_SOURCE, bytes);
        double rate = (double)senders * ((double)bytes - links->burst_bytes) / (sh_seconds_now() - start);
        if (rate > 1.3 * links->bandwidth) links->inbound_bandwidth = fmax(links->inbound_bandwidth, rate);
    }
}

double sh_link_seconds(const sh_links *links, size_t bytes) {
    return links->bandwidth > 0
               ? fmax((double)(bytes + SH_PACKET_ENVELOPE_BYTES) - links->burst_bytes, 0) / links->bandwidth
               : 0;
}
