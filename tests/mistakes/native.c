/* Mistakes in the native API, and programs that only look like them. */
#include "scenes.h"

#include <pthread.h>
#include <shoal.h>

static shoal_group *world;
static int number;

static shoal_status receive_from(shoal_group *group, int sender, const shoal_options *options) {
    shoal_status status = shoal_receive(group, sender, "box", &(int){0}, sizeof(int), NULL, options); /* at receive */
    return status;
}

static void send_to(int receiver, size_t bytes) {
    shoal_check(shoal_send(world, receiver, "box", (int[2]){0}, bytes, NULL));
}

static void cycle(void) { shoal_check(receive_from(world, (me + 1) % size, NULL)); }

static void left(void) {
    if (me != 1) shoal_check(shoal_barrier(world, NULL)); /* at left */
}

static void set(void) {
    shoal_set *requests;
    shoal_operator *total;
    shoal_check(shoal_declare_operator(
        world, "total", SHOAL_OPERATOR(.kind = SHOAL_ALLREDUCE, .type = SHOAL_INT, .reduction = SHOAL_SUM), &total));
    shoal_check(shoal_create_set(world, &requests));
    if (me == 0) shoal_check(shoal_apply(total, &me, &number, 1, SHOAL_WITH(.set = requests)));
    shoal_check(shoal_receive(world, 1 - me, "box", NULL, 0, NULL, SHOAL_WITH(.set = requests)));
    shoal_check(shoal_wait_any(requests, NULL, NULL)); /* at set */
}

static void *copy(const void *value) { return memcpy(malloc(sizeof(int)), value, sizeof(int)); }
static void *encode(const void *value, size_t *bytes, void *unused) {
    return (void)unused, *bytes = sizeof(int), copy(value);
}
static void *decode(const void *data, size_t bytes, void *unused) { return (void)unused, (void)bytes, copy(data); }
static void release(void *value, void *unused) { (void)unused, free(value); }

static shoal_operator *declare_chain(void) {
    shoal_operator *chain;
    shoal_check(shoal_declare_operator(
        world, "chain",
        SHOAL_OPERATOR(.kind = SHOAL_BROADCAST, .fan_out = 1,
                       .codec = SHOAL_CODEC(.encode = encode, .decode = decode, .free = release)),
        &chain));
    return chain;
}

static void coded(void) {
    shoal_operator *chain = declare_chain();
    shoal_check(me ? shoal_apply(chain, NULL, &(void *){0}, 1, NULL) : receive_from(world, 1, NULL));
}

/* Rank 1 passes the value on while it waits for rank 2, which waits for the value. */
static void coded_relay(void) {
    shoal_operator *chain = declare_chain();
    shoal_set *requests;
    void *given = &number, *taken = NULL;
    shoal_check(shoal_create_set(world, &requests));
    if (me == 0) compute();
    shoal_check(shoal_apply(chain, me ? NULL : &given, me ? &taken : NULL, 1, SHOAL_WITH(.set = requests)));
    if (me == 1) shoal_check(receive_from(world, 2, NULL));
    shoal_check(shoal_wait_all(requests, NULL, NULL));
    if (me == 2) send_to(1, 0);
    free(taken);
}

static void *combine_slowly(const void *left, const void *right, void *unused) {
    return (void)unused, (void)right, compute(), copy(left);
}

static void *receive_from_one(void *unused) { return shoal_check(receive_from(world, 1, NULL)), unused; }

/* Both threads of rank 0 have long been waiting for rank 1 when one of them is taken into the codec. */
static void slow_codec(void) {
    const shoal_codec *codec =
        SHOAL_CODEC(.encode = encode, .decode = decode, .free = release, .combine = combine_slowly);
    shoal_operator *total;
    shoal_set *requests;
    void *given = &number, *taken = NULL;
    pthread_t other;
    shoal_allow_threads(world);
    shoal_check(shoal_declare_operator(
        world, "total", SHOAL_OPERATOR(.kind = SHOAL_ALLREDUCE, .fan_out = SHOAL_FLAT, .codec = codec), &total));
    shoal_check(shoal_create_set(world, &requests));
    if (me == 1) usleep(400 * 1000);
    shoal_check(shoal_apply(total, &given, &taken, 1, SHOAL_WITH(.set = requests)));
    if (me == 0)
        pthread_create(&other, NULL, receive_from_one, NULL), receive_from_one(NULL), pthread_join(other, NULL);
    shoal_check(shoal_wait_all(requests, NULL, NULL));
    if (me == 1) send_to(0, 0), send_to(0, 0);
    free(taken);
}

static shoal_status recover(shoal_group *group, void *unused) {
    (void)unused;
    int rank = shoal_rank(group), total;
    EXPECT((rank ? shoal_barrier(group, NULL) : receive_from(group, 1, NULL)) == SHOAL_DEADLOCK);
    EXPECT(strstr(shoal_error(), "rank 0 waits in shoal_receive"));
    if (rank == 0) (void)shoal_barrier(group, NULL); /* which the others give up, perhaps after doing their part */
    shoal_check(shoal_allreduce(group, &(int){1}, &total, 1, SHOAL_INT, SHOAL_SUM, NULL));
    EXPECT(total == shoal_size(group));
    return SHOAL_OK;
}

static void returned(void) { shoal_check(recover(world, NULL)); }
static void threads(void) { shoal_check(shoal_run_threads(3, recover, NULL)); }

static void one_thread(void) {
    shoal_group *worlds[2];
    shoal_check(shoal_create_ranks(2, worlds));
    EXPECT(receive_from(worlds[0], 1, NULL) == SHOAL_DEADLOCK);
    puts(shoal_error());
    shoal_destroy_ranks(2, worlds);
}

static void one_thread_floods(void) {
    enum { MESSAGES = 10000 };
    static char message[4000];
    shoal_group *worlds[2];
    shoal_check(shoal_create_ranks(2, worlds));
    for (int sent = 0; sent < MESSAGES; sent++)
        shoal_check(shoal_send(worlds[0], 1, "box", message, sizeof message, NULL));
    for (int taken = 0; taken < MESSAGES; taken++)
        shoal_check(shoal_receive(worlds[1], 0, "box", message, sizeof message, NULL, NULL));
    shoal_destroy_ranks(2, worlds);
}

static void *sleep_for_good(void *unused) { return pause(), unused; }

static void left_beside_a_pool(void) {
    shoal_allow_threads(world);
    pthread_create(&(pthread_t){0}, NULL, sleep_for_good, NULL);
    if (me == 0) shoal_check(receive_from(world, 1, NULL));
}

static void deadline(void) {
    if (me == 0)
        EXPECT(receive_from(world, 1, SHOAL_WITH(.deadline = shoal_after(1.5))) == SHOAL_TIMED_OUT), send_to(1, 0);
    if (me == 1) shoal_check(receive_from(world, 0, NULL));
}

/* Rank 2's deadline frees rank 0 from a barrier that rank 1 never comes to. */
static void deadline_of_another(void) {
    if (me == 0) EXPECT(shoal_barrier(world, NULL) == SHOAL_CANCELLED), send_to(1, 0);
    if (me == 1) shoal_check(receive_from(world, 0, NULL));
    if (me == 2) EXPECT(shoal_barrier(world, SHOAL_WITH(.deadline = shoal_after(1.5))) == SHOAL_TIMED_OUT);
}

static void *cancel_later(void *flag) { return compute(), shoal_cancel(flag), NULL; }

static void token(void) {
    shoal_token flag = {0};
    pthread_t other;
    pthread_create(&other, NULL, cancel_later, &flag);
    if (me == 0) EXPECT(receive_from(world, 1, SHOAL_WITH(.token = &flag)) == SHOAL_CANCELLED), send_to(1, 0);
    if (me == 1) shoal_check(receive_from(world, 0, NULL));
    pthread_join(other, NULL);
}

static void count(void) {
    int in[2] = {0}, out[2];
    shoal_check(shoal_allreduce(world, in, out, me == 1 ? 2 : 1, SHOAL_INT, SHOAL_SUM, NULL)); /* at count */
}

static void two_roots(void) { shoal_check(shoal_broadcast(world, &number, 1, SHOAL_INT, me, NULL)); /* at two_roots */ }

/* The allreduces would fit each other, but rank 1's is a call later. */
static void skipped(void) {
    shoal_group *group;
    shoal_check(shoal_declare_group(world, "all", SHOAL_GROUP(.members = NULL), &group));
    if (me == 1) shoal_check(shoal_broadcast(group, &number, 1, SHOAL_INT, 1, NULL)); /* at skipped */
    shoal_check(shoal_allreduce(group, &me, &number, 1, SHOAL_INT, SHOAL_SUM, NULL)); /* at overtaken */
    puts("wrong data");
}

static void truncated(void) {
    if (me == 0) send_to(1, 2 * sizeof(int));
    if (me == 1 && receive_from(world, 0, NULL) == SHOAL_TRUNCATED) puts(shoal_error());
}

static void bad_rank(void) { shoal_check(receive_from(world, size, NULL)); }

static void leaks(void) {
    shoal_set *requests;
    shoal_check(shoal_create_set(world, &requests));
    if (me == 0) shoal_check(shoal_send(world, 1, "box", &number, 1, SHOAL_WITH(.set = requests, .label = 5)));
}

static const scene SCENES[] = {
    SCENE(cycle),
    SCENE(left),
    SCENE(set),
    SCENE(coded),
    SCENE(coded_relay),
    SCENE(slow_codec),
    SCENE(returned),
    SCENE(threads),
    SCENE(one_thread),
    SCENE(deadline),
    SCENE(deadline_of_another),
    SCENE(token),
    SCENE(count),
    SCENE(two_roots),
    SCENE(skipped),
    SCENE(truncated),
    SCENE(bad_rank),
    SCENE(leaks),
    SCENE(one_thread_floods),
    SCENE(left_beside_a_pool),
    {0},
};

int main(int word_count, char **words) {
    shoal_check(shoal_join(&world));
    me = shoal_rank(world);
    size = shoal_size(world);
    shoal_check(shoal_barrier(world, NULL)); /* so that a report finds every rank in its place */
    play(SCENES, words[word_count - 1]);
    shoal_check(shoal_leave(world)); /* at leave */
    return 0;
}
