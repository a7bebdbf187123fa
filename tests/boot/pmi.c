/* The PMI-1 client against scripted replies, well-formed and not. tests/cluster has the real servers. */
#include "boot/launcher.h"

#include "boot/assembly.h"
#include "boot/host_table.h"
#include "support/test.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

/* Each packet reaches the client by a read of its own, so replies can be queued ahead, and cut anywhere. */
typedef struct server {
    int ends[2];
    sh_launcher *client;
} server;

static void reply(const server *self, const char *packet) {
    assert_int_equal(write(self->ends[0], packet, strlen(packet)), strlen(packet));
}

static void expect(const server *self, const char *request) {
    char line[1024] = "";
    assert_true(recv(self->ends[0], line, sizeof line - 1, MSG_DONTWAIT) > 0);
    assert_string_equal(line, request);
}

static int connect_client(void **state) {
    server *self = *state = test_calloc(1, sizeof *self);
    assert_int_equal(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK, 0, self->ends), 0);
    reply(self, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0\n");
    reply(self, "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=8\n");
    reply(self, "cmd=app");
    reply(self, "num rc=0 appnum=2\n");
    reply(self, "cmd=my_kvsname kvsname=store rc=0\n");
    assert_int_equal(sh_pmi_open(self->ends[1], 1, 3, &self->client), SHOAL_OK);
    assert_int_equal(self->client->program, 2);
    assert_false(fcntl(self->ends[1], F_GETFL) & O_NONBLOCK);
    expect(self, "cmd=init pmi_version=1 pmi_subversion=1\n");
    expect(self, "cmd=get_maxes\n");
    expect(self, "cmd=get_appnum\n");
    expect(self, "cmd=get_my_kvsname\n");
    return 0;
}

static int disconnect_client(void **state) {
    server *self = *state;
    close(self->ends[0]);
    self->client->calls->finalize(self->client);
    free(self->client);
    test_free(self);
    return 0;
}

static void values_travel_in_pieces_that_the_server_takes(void **state) {
    server *self = *state;
    reply(self, "cmd=put_result rc=0 msg=success\n");
    reply(self, "cmd=put_result\n");
    assert_int_equal(self->client->calls->put(self->client, "name", "\x00\xff \n", 4), SHOAL_OK);
    expect(self, "cmd=put kvsname=store key=name.1.0 value=m00ff20\n");
    expect(self, "cmd=put kvsname=store key=name.1.3 value=z0a\n");

    char value[8];
    size_t bytes = sizeof value;
    reply(self, "cmd=get_result rc=0 msg=success value=m00ff20\n");
    reply(self, "cmd=get_result value=z0a found=TRUE\n");
    assert_int_equal(self->client->calls->get(self->client, 2, "name", value, &bytes), SHOAL_OK);
    expect(self, "cmd=get kvsname=store key=name.2.0\n");
    expect(self, "cmd=get kvsname=store key=name.2.3\n");
    assert_int_equal(bytes, 4);
    assert_memory_equal(value, "\x00\xff \n", 4);
}

static void a_bad_reply_is_an_error_that_quotes_it(void **state) {
    static const char *const REPLIES[] = {
        "cmd=get_result rc=-1 msg=key_not_found value=z00",
        "cmd=get_results value=z00",
        "cmd=barrier_out",
        "cmd=get_result",
        "cmd=get_result value=m",
        "cmd=get_result value=z0",
        "cmd=get_result value=z00xy",
        "cmd=get_result value=unknown",
        "cmd=get_result value=z0011223344",
    };
    server *self = *state;
    for (size_t i = 0; i < SH_COUNT_OF(REPLIES); i++) {
        char value[4];
        reply(self, REPLIES[i]);
        reply(self, "\n");
        assert_int_equal(self->client->calls->get(self->client, 0, "name", value, &(size_t){sizeof value}),
                         SHOAL_SYSTEM);
        assert_contains(sh_error_text(), REPLIES[i]);
    }
}

static void an_endless_reply_or_none_is_an_error(void **state) {
    server *self = *state;
    char endless[3000] = "";
    memset(endless, 'x', sizeof endless - 1);
    reply(self, endless);
    assert_int_equal(self->client->calls->fence(self->client), SHOAL_SYSTEM);
    assert_contains(sh_error_text(), "bytes long");
    shutdown(self->ends[0], SHUT_WR);
    assert_int_equal(self->client->calls->fence(self->client), SHOAL_SYSTEM);
    assert_contains(sh_error_text(), "closed its connection");
}

static void a_rank_of_another_release_is_named(void **state) {
    server *self = *state;
    uint8_t charter[132] = {0}; /* longer than this release's */
    memcpy(charter, &(sh_release){SH_HOST_TABLE_FORMAT + 1, "9.8.7"}, sizeof(sh_release));
    char line[400] = "cmd=get_result value=z";
    for (size_t i = 0; i < sizeof charter; i++) sprintf(line + strlen(line), "%02x", charter[i]);
    reply(self, "cmd=barrier_out\n");
    reply(self, line);
    reply(self, "\n");
    assert_int_equal(sh_assemble(self->client, &(int){0}, &(int){0}, &(sh_host_map){0}), SHOAL_UNSUPPORTED);
    assert_contains(sh_error_text(), "rank 0 is of Shoal 9.8.7");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(values_travel_in_pieces_that_the_server_takes, connect_client,
                                        disconnect_client),
        cmocka_unit_test_setup_teardown(a_bad_reply_is_an_error_that_quotes_it, connect_client, disconnect_client),
        cmocka_unit_test_setup_teardown(an_endless_reply_or_none_is_an_error, connect_client, disconnect_client),
        cmocka_unit_test_setup_teardown(a_rank_of_another_release_is_named, connect_client, disconnect_client),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
