/* The last step of parallel k-means++ seeding (k-means||): greedy k-means++ on the candidates, each weighted by the
 * rows that are nearest to it. Of several draws for a seed, the one that lowers the loss most is taken. */
#include "job.h"

#include <math.h>
#include <string.h>

/* The output function of SplitMix64. */
static uint64_t scramble(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

double kmeans_random(uint64_t seed, uint64_t stream, uint64_t index) {
    const uint64_t step = 0x9e3779b97f4a7c15;
    uint64_t bits = scramble(scramble(scramble(seed + step) + stream * step) + index * step);
    return (double)((bits >> 11) + 1) * 0x1p-53;
}

typedef struct kmeans_seeder {
    const kmeans_job *job;
    const kmeans_model *model;
    const double *weights;
    double *costs;        /* of each candidate: its weight times its squared distance to the seeds so far */
    double *trial, *best; /* the same, with one more seed */
    uint64_t draws;
} kmeans_seeder;

/* In proportion to `shares`. If all are zero, every distinct row is a seed already, and any will do. */
static size_t draw(kmeans_seeder *it, const double *shares) {
    double total = 0;
    for (size_t i = 0; i < it->model->count; i++) total += shares[i];
    double left = total * kmeans_random(it->job->options.seed, UINT64_MAX, it->draws++);
    size_t drawn = 0;
    for (size_t i = 0; i < it->model->count && left > 0; i++)
        if (shares[i] > 0) drawn = i, left -= shares[i];
    return drawn;
}

static double try_seed(const kmeans_seeder *it, const double *seed) {
    size_t width = it->job->table.width;
    double loss = 0;
    for (size_t i = 0; i < it->model->count; i++) {
        double cost = it->weights[i] * it->job->kernels->distance(it->model->centres + i * width, seed, width);
        loss += it->trial[i] = cost < it->costs[i] ? cost : it->costs[i];
    }
    return loss;
}

static void swap(double **a, double **b) {
    double *held = *a;
    *a = *b;
    *b = held;
}

static void choose_seed(kmeans_seeder *it, const double *shares, int trials, double *seed) {
    size_t width = it->job->table.width;
    double least_loss = 0;
    for (int trial = 0; trial < trials; trial++) {
        const double *drawn = it->model->centres + draw(it, shares) * width;
        double loss = try_seed(it, drawn);
        if (trial && loss >= least_loss) continue;
        least_loss = loss;
        swap(&it->trial, &it->best);
        memcpy(seed, drawn, width * sizeof *seed);
    }
    swap(&it->costs, &it->best);
}

void kmeans_choose_seeds(const kmeans_job *job, const kmeans_model *model, const double *weights, double *seeds) {
    double *room = sh_allocate_zeroed(3 * model->count, sizeof *room);
    kmeans_seeder it = {job, model, weights, room, room + model->count, room + 2 * model->count, 0};
    for (size_t i = 0; i < model->count; i++) it.costs[i] = INFINITY;
    int trials = 4 + ilogb((double)job->clusters);
    choose_seed(&it, weights, 1, seeds);
    for (size_t seed = 1; seed < job->clusters; seed++)
        choose_seed(&it, it.costs, trials, seeds + seed * job->table.width);
    free(room);
}
