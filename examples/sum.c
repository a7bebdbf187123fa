/* A first program: every member learns the sum of 1 to N.        shoal run -n 4 ./sum */
#include <shoal.h>
#include <stdio.h>

int main(void) {
    shoal_group *world;
    shoal_check(shoal_join(&world));

    int mine = shoal_rank(world) + 1, sum;
    shoal_check(shoal_allreduce(world, &mine, &sum, 1, SHOAL_INT, SHOAL_SUM, NULL));
    printf("%s: the sum is %d\n", shoal_member_name(world, shoal_rank(world)), sum);

    shoal_check(shoal_leave(world));
}
