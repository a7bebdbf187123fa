/* The client side of PMI-1, as Hydra, Slurm and Flux speak it: each request is a line of `name=value` fields, and so
 * is its reply, which may have any field but `cmd` left out, and others added (Flux's RFC 13). Values travel in
 * hexadecimal, in pieces that keep every line under the 1024 bytes that those servers read. */
#include "boot/launcher.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#define BLANKS " \t"

enum { LINE_BYTES = 2048, STORE_NAME_BYTES = 257, PIECE_BYTES = 256, MORE_FOLLOWS = 'm', LAST_PIECE = 'z' };

typedef struct pmi {
    sh_launcher launcher;
    int socket;
    size_t piece_bytes;
    long key_bytes; /* at most, with the null */
    char store[STORE_NAME_BYTES];
    char reply[LINE_BYTES];
} pmi;

static pmi *pmi_of(sh_launcher *launcher) { return SH_CONTAINER_OF(launcher, pmi, launcher); }

static shoal_status send_line(const pmi *self, const char *line) {
    for (size_t left = strlen(line); left > 0;) {
        ssize_t sent = send(self->socket, line, left, MSG_NOSIGNAL);
        if (sent < 0 && errno == EINTR) continue;
        if (sent < 0) return sh_fail_system("cannot write to the launcher");
        line += sent;
        left -= (size_t)sent;
    }
    return SHOAL_OK;
}

/* A server says nothing unasked, so the reply is all that there is to read. */
static shoal_status receive_reply(pmi *self) {
    size_t length = 0;
    while (!memchr(self->reply, '\n', length)) {
        if (length == sizeof self->reply)
            return sh_fail(SHOAL_SYSTEM, "the launcher's reply is over %d bytes long", LINE_BYTES);
        ssize_t received = recv(self->socket, self->reply + length, sizeof self->reply - length, 0);
        if (received < 0 && errno == EINTR) continue;
        if (received < 0) return sh_fail_system("cannot read from the launcher");
        if (received == 0) return sh_fail(SHOAL_SYSTEM, "the launcher has closed its connection");
        length += (size_t)received;
    }
    *(char *)memchr(self->reply, '\n', length) = '\0';
    return SHOAL_OK;
}

/* The value of a field of the reply, which runs up to a blank; empty where it is missing. */
static const char *field(const pmi *self, const char *name) {
    size_t length = strlen(name);
    for (const char *word = self->reply; *word; word += strspn(word, BLANKS)) {
        if (strncmp(word, name, length) == 0 && word[length] == '=') return word + length + 1;
        word += strcspn(word, BLANKS);
    }
    return "";
}

static long number_field(const pmi *self, const char *name, long if_missing) {
    const char *text = field(self, name);
    long number = *text ? -1 : if_missing;
    sh_scan_integer(&text, LONG_MIN, LONG_MAX, &number);
    return number;
}

SH_PRINTF(3, 4) static shoal_status ask(pmi *self, const char *answer, const char *format, ...) {
    char line[LINE_BYTES];
    va_list values;
    va_start(values, format);
    vsnprintf(line, sizeof line, format, values);
    va_end(values);
    SH_TRY(send_line(self, line));
    SH_TRY(receive_reply(self));
    const char *command = field(self, "cmd");
    if (strcspn(command, BLANKS) == strlen(answer) && strncmp(command, answer, strlen(answer)) == 0 &&
        number_field(self, "rc", 0) == 0)
        return SHOAL_OK;
    return sh_fail(SHOAL_SYSTEM, "the launcher answered PMI's %.*s with \"%.200s\"", (int)strcspn(line, " \n"), line,
                   self->reply);
}

static shoal_status put(sh_launcher *launcher, const char *name, const void *value, size_t bytes) {
    pmi *self = pmi_of(launcher);
    size_t done = 0;
    do {
        char digits[2 * PIECE_BYTES + 1] = "";
        size_t length = sh_min(bytes - done, self->piece_bytes);
        for (size_t i = 0; i < length; i++) snprintf(digits + 2 * i, 3, "%02x", ((const uint8_t *)value)[done + i]);
        /* A server may cut a longer key short, and so take two for the same. */
        if (snprintf(NULL, 0, "%s.%d.%zu", name, launcher->rank, done) >= self->key_bytes)
            return sh_fail(SHOAL_SYSTEM, "the launcher's keys have %ld bytes, too few for %s", self->key_bytes, name);
        SH_TRY(ask(self, "put_result", "cmd=put kvsname=%s key=%s.%d.%zu value=%c%s\n", self->store, name,
                   launcher->rank, done, done + length < bytes ? MORE_FOLLOWS : LAST_PIECE, digits));
        done += length;
    } while (done < bytes);
    return SHOAL_OK;
}

static int digit_value(char digit) { return digit <= '9' ? digit - '0' : digit - 'a' + 10; }

static shoal_status get(sh_launcher *launcher, int rank, const char *name, void *value, size_t *bytes) {
    pmi *self = pmi_of(launcher);
    size_t done = 0;
    for (bool more = true; more;) {
        SH_TRY(ask(self, "get_result", "cmd=get kvsname=%s key=%s.%d.%zu\n", self->store, name, rank, done));
        const char *piece = field(self, "value");
        more = *piece == MORE_FOLLOWS;
        size_t digits = *piece ? strspn(piece + 1, "0123456789abcdef") : 0;
        if ((more ? digits == 0 : *piece != LAST_PIECE) || digits % 2 || digits + 1 != strcspn(piece, BLANKS) ||
            digits / 2 > *bytes - done)
            return sh_fail(SHOAL_SYSTEM, "the launcher has garbled %s of rank %d: \"%.200s\"", name, rank, self->reply);
        for (size_t i = 1; i < digits; i += 2)
            ((uint8_t *)value)[done++] = (uint8_t)(digit_value(piece[i]) << 4 | digit_value(piece[i + 1]));
    }
    *bytes = done;
    return SHOAL_OK;
}

static shoal_status fence(sh_launcher *launcher) { return ask(pmi_of(launcher), "barrier_out", "cmd=barrier_in\n"); }

static void abort_job(sh_launcher *launcher, int exit_code) {
    char line[64];
    snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", exit_code);
    send_line(pmi_of(launcher), line);
}

static void finalize(sh_launcher *launcher) {
    ask(pmi_of(launcher), "finalize_ack", "cmd=finalize\n");
    close(pmi_of(launcher)->socket);
}

static shoal_status greet(pmi *self) {
    SH_TRY(ask(self, "response_to_init", "cmd=init pmi_version=1 pmi_subversion=1\n"));
    if (number_field(self, "pmi_version", 1) != 1)
        return sh_fail(SHOAL_UNSUPPORTED, "the launcher does not speak version 1 of PMI: \"%.200s\"", self->reply);
    SH_TRY(ask(self, "maxes", "cmd=get_maxes\n"));
    self->key_bytes = number_field(self, "keylen_max", LINE_BYTES);
    long most = number_field(self, "vallen_max", LINE_BYTES); /* counts the terminating null */
    if (most < 4) return sh_fail(SHOAL_SYSTEM, "the launcher has no room for values: \"%.200s\"", self->reply);
    self->piece_bytes = sh_min((size_t)(most - 2) / 2, PIECE_BYTES);
    SH_TRY(ask(self, "appnum", "cmd=get_appnum\n"));
    long program = number_field(self, "appnum", 0);
    self->launcher.program = program > 0 && program <= INT_MAX ? (int)program : 0;
    SH_TRY(ask(self, "my_kvsname", "cmd=get_my_kvsname\n"));
    const char *store = field(self, "kvsname");
    if (snprintf(self->store, sizeof self->store, "%.*s", (int)strcspn(store, BLANKS), store) < STORE_NAME_BYTES)
        return SHOAL_OK;
    return sh_fail(SHOAL_SYSTEM, "the launcher's name for the job is over %d bytes long", STORE_NAME_BYTES - 1);
}

shoal_status sh_pmi_open(int socket, int rank, int size, sh_launcher **launcher) {
    static const sh_launcher_calls CALLS = {put, fence, get, abort_job, finalize, NULL};
    if (rank < 0 || rank >= size)
        return sh_fail(SHOAL_INVALID, "PMI_FD is set, but PMI_RANK and PMI_SIZE do not name a rank of a job");
    pmi self = {.launcher = {&CALLS, rank, size, 0, 0}, .socket = socket};
    fcntl(socket, F_SETFD, FD_CLOEXEC);
    fcntl(socket, F_SETFL, 0); /* nothing says that it is handed over blocking */
    SH_TRY(greet(&self));
    *launcher = sh_duplicate(&self, sizeof self);
    return SHOAL_OK;
}
