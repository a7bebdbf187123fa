/* What only TCP has: its handshake and records, tried by hand on the loopback ports of this test's own ends. */
#include "transport/tcp/handshake.h"
#include "transport/end.h"
#include "transport/tcp/internal.h"

#include <unistd.h>

enum { TARGET = 1, IMPOSTOR = 0, MEMBER = 2 };
static const sh_nonce NONE = {{0}}, OURS = {{1, 2}};

static int connect_to(const end *target) {
    sh_socket_address place;
    socklen_t bytes = sh_address_for_socket((const sh_address *)target->address.data, &place);
    int client = socket(place.any.sa_family, SOCK_STREAM, 0);
    assert_int_equal(connect(client, &place.any, bytes), 0);
    return client;
}

static void say(int socket, const void *data, size_t bytes) { assert_int_equal(send(socket, data, bytes, 0), bytes); }

static void assert_closes(int socket) {
    char byte;
    assert_true(recv(socket, &byte, 1, 0) <= 0);
    close(socket);
}

static void assert_is_unharmed(end *target) {
    end_pass(end_open(MEMBER, SECRET), target, LONGEST_BYTES);
    assert_int_equal(target->from[IMPOSTOR].messages, 0);
    assert_int_equal(target->losses[IMPOSTOR], 0);
}

/* Returns the message that would complete the handshake. */
static sh_handshake_message greet(int socket) {
    sh_handshake_message hello = sh_handshake_make(SECRET, SH_HELLO, IMPOSTOR, TARGET, OURS, NONE), answer;
    say(socket, &hello, sizeof hello);
    assert_int_equal(recv(socket, &answer, sizeof answer, MSG_WAITALL), sizeof answer);
    assert_true(sh_handshake_is_authentic(&answer, SECRET, SH_ANSWER, IMPOSTOR, OURS));
    return sh_handshake_make(SECRET, SH_CHOSEN, IMPOSTOR, TARGET, OURS, answer.nonce);
}

/* The values that SipHash's authors give for the key 00 01 ... and the messages of 0 and 8 bytes that count up. */
static void authenticates_as_siphash_does(void **state) {
    (void)state;
    uint8_t key[SH_SECRET_BYTES];
    for (size_t at = 0; at < sizeof key; at++) key[at] = (uint8_t)at;
    assert_int_equal(sh_authentication_code(key, NULL, 0), 0x726fdb47dd0e0e31);
    assert_int_equal(sh_authentication_code(key, &(uint64_t){0x0706050403020100}, 1), 0x93f5f5799a932462);
}

/* Any change to these bytes needs a new SH_WIRE_VERSION. */
static void greets_as_version_2_does(void **state) {
    (void)state;
    sh_handshake_message hello = sh_handshake_make(SECRET, SH_HELLO, MEMBER, TARGET, OURS, NONE);
    assert_memory_equal(&hello, "shoal\0\2\0\1\0\0\0\0\0\0\0\2\0\0\0\1\0\0\0\1\0\0\0\0\0\0\0\2\0\0\0\0\0\0",
                        offsetof(sh_handshake_message, code));
    assert_int_equal(hello.code, 0x4e03ea16b2d5ec48);
}

static void refuses_a_hello_with_any_byte_wrong(void **state) {
    (void)state;
    end *target = end_open(TARGET, SECRET);
    sh_handshake_message wrong[sizeof(sh_handshake_message) + 6] = {
        sh_handshake_make(OTHER_SECRET, SH_HELLO, IMPOSTOR, TARGET, OURS, NONE),
        sh_handshake_make(SECRET, SH_HELLO, IMPOSTOR, MEMBER, OURS, NONE),
        sh_handshake_make(SECRET, SH_HELLO, ENDS, TARGET, OURS, NONE),
        sh_handshake_make(SECRET, SH_HELLO, -1, TARGET, OURS, NONE),
        sh_handshake_make(SECRET, SH_HELLO, TARGET, TARGET, OURS, NONE),
        sh_handshake_make(SECRET, SH_CHOSEN, IMPOSTOR, TARGET, OURS, NONE)};
    for (size_t at = 0; at < sizeof(sh_handshake_message); at++) {
        wrong[6 + at] = sh_handshake_make(SECRET, SH_HELLO, IMPOSTOR, TARGET, OURS, NONE);
        ((uint8_t *)&wrong[6 + at])[at] ^= 2;
    }
    for (size_t at = 0; at < SH_COUNT_OF(wrong); at++) {
        int socket = connect_to(target);
        say(socket, &wrong[at], sizeof *wrong);
        assert_closes(socket);
    }
    assert_is_unharmed(target);
}

static void outlasts_scans_garbage_and_silence(void **state) {
    (void)state;
    end *target = end_open(TARGET, SECRET);
    test_random random = test_random_seeded(6);
    int sockets[300];
    for (size_t at = 0; at < SH_COUNT_OF(sockets); at++) {
        char garbage[2000];
        for (size_t byte = 0; byte < sizeof garbage; byte++) garbage[byte] = (char)test_random_below(&random, 256);
        close(connect_to(target));
        sockets[at] = connect_to(target);
        say(sockets[at], garbage, test_random_below(&random, at % 2 ? sizeof garbage : sizeof(sh_handshake_message)));
    }
    assert_closes(sockets[0]);
    assert_is_unharmed(target);
    for (size_t at = 1; at < SH_COUNT_OF(sockets); at++) close(sockets[at]);
}

static void refuses_a_recorded_handshake(void **state) {
    (void)state;
    end *target = end_open(TARGET, SECRET);
    int first = connect_to(target), second = connect_to(target);
    sh_handshake_message recorded = greet(first);
    greet(second);
    say(second, &recorded, sizeof recorded);
    assert_closes(second);
    assert_is_unharmed(target);
    close(first);
}

static void loses_a_member_that_sends_a_false_length(void **state) {
    static const struct {
        uint32_t length;
        uint8_t kind, word_count, rest[SH_FRAME_HEAD_BYTES - 2];
    } HEADS[] = {{UINT32_MAX, 1, 0, {0}}, {0, 1, SH_FRAME_WORDS + 1, {0}}, {0, UINT8_MAX, 0, {0}}};
    for (size_t at = 0; at < SH_COUNT_OF(HEADS); at++, ends_drop(state)) {
        end *target = end_open(TARGET, SECRET);
        int socket = connect_to(target);
        sh_handshake_message chosen = greet(socket);
        say(socket, &chosen, sizeof chosen);
        say(socket, &HEADS[at], sizeof *HEADS);
        while (!target->losses[IMPOSTOR]) end_poll(target);
        assert_contains(target->cause, "garbled");
        assert_closes(socket);
        end_pass(end_open(MEMBER, SECRET), target, 8);
    }
}

static void passes_over_addresses_where_others_listen(void **state) {
    (void)state;
    end *target = end_open(TARGET, SECRET), *alien = end_open(IMPOSTOR, OTHER_SECRET), *silent = end_open(3, SECRET);
    sh_control_stop(&silent->control);
    sh_address addresses[] = {*(sh_address *)alien->address.data, *(sh_address *)silent->address.data,
                              *(sh_address *)target->address.data};
    memcpy(target->address.data, addresses, target->address.bytes = sizeof addresses);
    assert_is_unharmed(target);
}

static void names_the_addresses_that_refused(void **state) {
    (void)state;
    end *self = end_open(MEMBER, SECRET), *target = end_open(TARGET, SECRET);
    /* A port that this test holds, and on which it does not listen. */
    sh_address *address = (sh_address *)target->address.data;
    sh_socket_address place;
    address->port = 0;
    socklen_t bytes = sh_address_for_socket(address, &place);
    int holder = socket(place.any.sa_family, SOCK_STREAM, 0);
    assert_true(bind(holder, &place.any, bytes) == 0 && getsockname(holder, &place.any, &bytes) == 0);
    address->port = ntohs(place.four.sin_port);
    target->address.bytes = sizeof *address;
    assert_true(end_push(self, TARGET, 8));
    while (!self->losses[TARGET]) end_poll(self);
    assert_contains(self->cause, "cannot be reached over TCP at 127.0.0.1 port ");
    assert_contains(self->cause, "refused");
    close(holder);
}

static void reads_a_long_payload_in_place(void **state) {
    (void)state;
    end *target = end_open(TARGET, SECRET);
    end_pass(end_open(MEMBER, SECRET), target, LONGEST_BYTES);
    assert_in_range(target->landed_bytes, LONGEST_BYTES / 10 * 9, LONGEST_BYTES);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(authenticates_as_siphash_does),
                                       cmocka_unit_test(greets_as_version_2_does),
                                       cmocka_unit_test_teardown(refuses_a_hello_with_any_byte_wrong, ends_drop),
                                       cmocka_unit_test_teardown(outlasts_scans_garbage_and_silence, ends_drop),
                                       cmocka_unit_test_teardown(refuses_a_recorded_handshake, ends_drop),
                                       cmocka_unit_test_teardown(loses_a_member_that_sends_a_false_length, ends_drop),
                                       cmocka_unit_test_teardown(passes_over_addresses_where_others_listen, ends_drop),
                                       cmocka_unit_test_teardown(names_the_addresses_that_refused, ends_drop),
                                       cmocka_unit_test_teardown(reads_a_long_payload_in_place, ends_drop)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
