/* The filter and the bounds against measuring every distance, with every set of kernels that this processor runs, on
 * rows made to tie, to cancel, to overflow floats and to underflow. */
#include "partition.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

enum { ROWS = KMEANS_BLOCK_ROWS + 37, MOST_WIDTH = 37, MOST_CENTRES = 21 };
typedef enum shape { PLAIN, GRID, NEAR_TIES, FAR_GROUPS, OUTLIERS, TINY, HUGE_VALUES, SHAPES } shape;

static double draw(shape kind, bool single) {
    double unit = drand48();
    switch (kind) {
    case GRID: return floor(3 * unit);
    case NEAR_TIES: return floor(3 * unit) + 3e-7 * drand48();
    case FAR_GROUPS: return unit + (drand48() < 0.5 ? 3000 : 0);
    case OUTLIERS: return drand48() < 0.002 ? 1e35 * unit : unit;
    case TINY: return unit * (single ? 1e-42 : 1e-161);
    case HUGE_VALUES: return unit * (single ? 1e38 : KMEANS_LARGEST_VALUE);
    default: return unit;
    }
}

typedef struct expectation {
    const kmeans_kernels *plain;
    double centres[MOST_CENTRES * MOST_WIDTH];
    size_t count, rows_seen;
} expectation;

static void check_block(const kmeans_block *block, size_t first_row, void *context) {
    expectation *it = context;
    size_t width = block->rows.width;
    assert_int_equal(first_row, it->rows_seen % ROWS);
    for (size_t row = 0; row < block->rows.count; row++, it->rows_seen++) {
        double values[MOST_WIDTH], least = INFINITY;
        size_t nearest = 0;
        for (size_t column = 0; column < width; column++) values[column] = kmeans_value(&block->rows, row, column);
        for (size_t centre = 0; centre < it->count; centre++) {
            double distance = it->plain->distance(values, it->centres + centre * width, width);
            if (distance < least) least = distance, nearest = centre;
        }
        assert_int_equal(block->labels[row], nearest);
        assert_true(block->distances[row] == least);
    }
}

static kmeans_partition *make_partition(shape kind, size_t width, bool single) {
    kmeans_partition *partition = kmeans_partition_create((kmeans_rows){NULL, ROWS, width, single}, 0);
    for (size_t at = 0; at < ROWS * width; at++) {
        if (single)
            ((float *)partition->rows.values)[at] = (float)draw(kind, single);
        else
            ((double *)partition->rows.values)[at] = draw(kind, single);
    }
    return partition;
}

/* Mostly by a little, so that bounds survive. */
static void move_centres(expectation *it, const kmeans_rows *rows) {
    for (size_t centre = 0; centre < it->count; centre++) {
        size_t towards = (size_t)lrand48() % ROWS;
        double part = drand48() < 0.5 ? 0 : pow(drand48(), 8), *values = it->centres + centre * rows->width;
        for (size_t column = 0; column < rows->width; column++)
            values[column] += part * (kmeans_value(rows, towards, column) - values[column]);
    }
}

static void check_case(const kmeans_kernels *kernels, const kmeans_kernels *plain, shape kind, size_t width,
                       bool single) {
    kmeans_partition *partition = make_partition(kind, width, single);
    size_t count = 1 + (size_t)lrand48() % MOST_CENTRES;
    expectation it = {.plain = plain};
    for (size_t at = 0; at < count * width; at++) it.centres[at] = draw(kind, single);
    while (it.count < count) {
        it.count = sh_min(count, 3 * it.count + 1);
        kmeans_partition_extend(partition, kernels, it.centres, it.count, check_block, &it);
    }
    kmeans_hamerly hamerly = {.kernels = kernels};
    it.rows_seen = 0;
    for (int round = 0; round < 7; round++) {
        kmeans_hamerly_move(&hamerly, it.centres, count, width);
        for (int times = round == 2 ? 2 : round != 4; times; times--) /* a round may be repeated, or missed */
            kmeans_partition_label(partition, &hamerly, check_block, &it);
        move_centres(&it, &partition->rows);
    }
    assert_int_equal(it.rows_seen, 7 * ROWS);
    kmeans_hamerly_free(&hamerly);
    kmeans_partition_free(partition);
}

static void labels_are_those_of_measuring_everything(void **state) {
    (void)state;
    static const size_t WIDTHS[] = {1, 2, 4, 7, MOST_WIDTH};
    size_t levels = 0;
    while (kmeans_kernels_at(levels)) levels++;
    srand48(1);
    for (size_t level = 0; level < levels; level++)
        for (shape kind = PLAIN; kind < SHAPES; kind++)
            for (size_t i = 0; i < 2 * sizeof WIDTHS / sizeof *WIDTHS; i++)
                check_case(kmeans_kernels_at(level), kmeans_kernels_at(levels - 1), kind, WIDTHS[i / 2], i % 2);
}

static void distances_and_sums_are_right(void **state) {
    (void)state;
    double rows[3][5] = {{1, 2, 3, 4, 5}, {0, 4, 0, 8, 0}, {10, 20, 30, 40, 50}};
    const double expected[2][5] = {{0, 4, 0, 8, 0}, {9, 20, 31, 42, 53}};
    for (size_t level = 0; kmeans_kernels_at(level); level++) {
        double sums[2][5] = {{0}};
        kmeans_block block = {.rows = {rows, 3, 5, false}, .labels = (uint32_t[]){1, 0, 1}};
        kmeans_kernels_at(level)->add(&block, (const double[]){0, 0, 0, 0, 0, 1, 1, 1, 1, 1}, (double *)sums);
        assert_memory_equal(sums, expected, sizeof sums);
        assert_true(kmeans_kernels_at(level)->distance(rows[0], rows[1], 5) == 55);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(labels_are_those_of_measuring_everything),
                                       cmocka_unit_test(distances_and_sums_are_right)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
