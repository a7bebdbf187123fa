/* A master deals tasks round-robin to the workers' mailboxes, tells each to finalize, and waits for all of it.
 *        shoal run -n 4 ./tasks */
#include <shoal.h>
#include <stdio.h>
#include <string.h>

enum { MASTER = 0, TASKS = 10, LONGEST = 32 };

static void deal(shoal_group *world) {
    int workers = shoal_size(world) - 1;
    char tasks[TASKS][LONGEST];
    shoal_set *sends;
    shoal_check(shoal_create_set(world, &sends));
    for (int task = 0; task < TASKS; task++) {
        snprintf(tasks[task], LONGEST, "task %d", task);
        shoal_check(shoal_send(world, 1 + task % workers, "work", tasks[task], LONGEST, SHOAL_WITH(.set = sends)));
    }
    for (int worker = 1; worker <= workers; worker++)
        shoal_check(shoal_send(world, worker, "work", "finalize", sizeof "finalize", SHOAL_WITH(.set = sends)));
    shoal_check(shoal_wait_all(sends, NULL, SHOAL_WITH(.deadline = shoal_after(60))));
    shoal_destroy_set(sends);
}

static void work(shoal_group *world) {
    for (;;) {
        char task[LONGEST];
        shoal_check(shoal_receive(world, SHOAL_ANYONE, "work", task, sizeof task, NULL, NULL));
        if (strcmp(task, "finalize") == 0) return;
        printf("%s done by worker %d\n", task, shoal_rank(world));
    }
}

int main(void) {
    shoal_group *world;
    shoal_check(shoal_join(&world));
    if (shoal_size(world) < 2)
        fprintf(stderr, "tasks: there are no workers; start it with `shoal run -n 4`\n");
    else if (shoal_rank(world) == MASTER)
        deal(world);
    else
        work(world);
    shoal_check(shoal_leave(world));
}
