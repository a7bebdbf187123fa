/* A matrix product on a square grid of workers. Each holds one block of A, B and C. In step k the blocks of A's column
 * k are broadcast along the rows, and those of B's row k down the columns.        shoal run -n 9 ./matrix */
#include <shoal.h>
#include <stdio.h>

enum { BLOCK = 16, LONGEST_SIDE = 16 };

typedef struct block {
    double at[BLOCK][BLOCK];
} block;

static double a_at(int i, int j) { return (i + 2 * j) % 7 - 3; }
static double b_at(int i, int j) { return (3 * i + j) % 5 - 2; }

static block block_of(double (*at)(int, int), int row, int column) {
    block part;
    for (int i = 0; i < BLOCK; i++)
        for (int j = 0; j < BLOCK; j++) part.at[i][j] = at(row * BLOCK + i, column * BLOCK + j);
    return part;
}

static void add_product(block *c, const block *a, const block *b) {
    for (int i = 0; i < BLOCK; i++)
        for (int k = 0; k < BLOCK; k++)
            for (int j = 0; j < BLOCK; j++) c->at[i][j] += a->at[i][k] * b->at[k][j];
}

static int differences_from_sequential(const block *c, int row, int column, int side) {
    int differences = 0;
    for (int i = 0; i < BLOCK; i++) {
        for (int j = 0; j < BLOCK; j++) {
            double expected = 0;
            for (int k = 0; k < side * BLOCK; k++) expected += a_at(row * BLOCK + i, k) * b_at(k, column * BLOCK + j);
            differences += c->at[i][j] != expected;
        }
    }
    return differences;
}

static shoal_group *line(shoal_group *world, const char *name, int first, int stride, int side) {
    int members[LONGEST_SIDE];
    for (int k = 0; k < side; k++) members[k] = first + k * stride;
    shoal_group *group;
    shoal_check(shoal_declare_group(world, name, SHOAL_GROUP(.members = members, .size = side), &group));
    return group;
}

int main(void) {
    shoal_group *world;
    shoal_check(shoal_join(&world));
    int side = 1;
    while (side < LONGEST_SIDE && side * side < shoal_size(world)) side++;
    if (side * side != shoal_size(world)) {
        fprintf(stderr, "matrix: the number of ranks must be a square, up to %d\n", LONGEST_SIDE * LONGEST_SIDE);
        return 1;
    }
    int row = shoal_rank(world) / side, column = shoal_rank(world) % side;
    shoal_group *my_row = line(world, "row", row * side, 1, side);
    shoal_group *my_column = line(world, "column", column, side, side);

    block my_a = block_of(a_at, row, column), my_b = block_of(b_at, row, column), c = {0};
    for (int k = 0; k < side; k++) {
        block a = my_a, b = my_b;
        shoal_check(shoal_broadcast(my_row, &a, 1, SHOAL_STRUCT(block), k, NULL));
        shoal_check(shoal_broadcast(my_column, &b, 1, SHOAL_STRUCT(block), k, NULL));
        add_product(&c, &a, &b);
    }

    int wrong = differences_from_sequential(&c, row, column, side);
    shoal_check(shoal_reduce(world, &wrong, &wrong, 1, SHOAL_INT, SHOAL_SUM, 0, NULL));
    if (shoal_rank(world) == 0)
        printf("%d x %d: %d elements differ from the sequential product\n", side * BLOCK, side * BLOCK, wrong);
    shoal_check(shoal_leave(world));
}
