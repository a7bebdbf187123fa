/* A user's program for the native API. */
#include <shoal.h>
#include <stdio.h>

int main(void) {
    shoal_group *world;
    shoal_check(shoal_join(&world));
    int mine = shoal_rank(world) + 1, sum;
    shoal_check(shoal_allreduce(world, &mine, &sum, 1, SHOAL_INT, SHOAL_SUM, NULL));
    if (shoal_rank(world) == 0) printf("Shoal's native API: the sum is %d\n", sum);
    shoal_check(shoal_leave(world));
}
