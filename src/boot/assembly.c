/* Ranks are on one host if they can pass each other a descriptor, whatever the launcher or the host's name says.
 *
 *   1. Rank 0 puts the job's key, and a name for its sockets.                                                  Fence.
 *   2. On each host the rank that binds the name is the host leader. The others connect to it and greet. Fence.
 *   3. The host leader has every greeting now. It makes the host table and sends it round. On a single host, that is
 * all.
 *   4. The lowest rank of each host puts the list of its ranks.                                                Fence.
 *   5. Each host leader gets the list of rank 0's host, then that of the lowest rank not yet listed, and so on, and
 * sends the outcome round.
 *
 * So a rank gets one value from the launcher, and an host leader one more for each host. */
#include "boot/assembly.h"

#include "base/memory.h"
#include "boot/cpus.h"
#include "boot/host_table.h"
#include "boot/neighbours.h"

#include <string.h>
#include <unistd.h>

#define CHARTER_NAME "shoal.charter"
#define MEMBERS_NAME "shoal.members"

enum { UNLISTED = -1, LONGEST_CHARTER_BYTES = 1024 /* of any release */ };

typedef struct charter {
    sh_release release;
    uint64_t socket_name; /* drawn apart from the key, since any user can read it */
    uint8_t key[SH_KEY_BYTES];
} charter;

typedef struct greeting {
    int32_t rank;
    cpu_set_t allowed;
} greeting;

typedef struct guest {
    greeting greeting;
    int socket; /* SH_NO_DESCRIPTOR for the host leader itself */
} guest;

typedef struct assembly {
    sh_launcher *launcher;
    charter charter;
    bool is_host_leader;
    int socket;    /* the host leader's listens; another's leads to the host leader */
    guest *guests; /* the host leader's, by local rank */
    size_t guest_count, guest_capacity;
    sh_host_table *host_table;
    int descriptor, local_rank;
    int *hosts;
} assembly;

static shoal_status share_charter(assembly *self) {
    sh_launcher *launcher = self->launcher;
    if (launcher->rank == 0) {
        if (getentropy(&self->charter, sizeof(charter)) != 0) return sh_fail_system("cannot draw the job's key");
        self->charter.release = SH_THIS_RELEASE;
        SH_TRY(launcher->calls->put(launcher, CHARTER_NAME, &self->charter, sizeof(charter)));
    }
    SH_TRY(launcher->calls->fence(launcher));
    char found[LONGEST_CHARTER_BYTES] = "";
    size_t bytes = sizeof found;
    SH_TRY(launcher->calls->get(launcher, 0, CHARTER_NAME, found, &bytes));
    memcpy(&self->charter, found, sizeof(charter));
    SH_TRY(sh_release_check(&self->charter.release, "rank 0"));
    return bytes == sizeof(charter) ? SHOAL_OK : sh_fail(SHOAL_SYSTEM, "the launcher has cut the job's key short");
}

static void add_guest(assembly *self, const guest *newcomer) {
    self->guests = sh_grow(self->guests, &self->guest_capacity, self->guest_count + 1, sizeof(guest));
    self->guests[self->guest_count++] = *newcomer;
}

static shoal_status meet(assembly *self) {
    guest me = {{.rank = self->launcher->rank, .allowed = sh_cpus_allowed()}, SH_NO_DESCRIPTOR};
    SH_TRY(sh_neighbours_meet(self->charter.socket_name, &self->socket, &self->is_host_leader));
    if (self->is_host_leader)
        add_guest(self, &me);
    else
        SH_TRY(sh_neighbours_send(self->socket, &me.greeting, sizeof me.greeting, SH_NO_DESCRIPTOR));
    return self->launcher->calls->fence(self->launcher);
}

static int by_rank(const void *left, const void *right) {
    int32_t first = ((const guest *)left)->greeting.rank, second = ((const guest *)right)->greeting.rank;
    return (first > second) - (first < second);
}

static shoal_status admit_guests(assembly *self) {
    for (guest next;;) {
        SH_TRY(sh_neighbours_accept(self->socket, &next.greeting, sizeof next.greeting, &next.socket));
        if (next.socket == SH_NO_DESCRIPTOR) break;
        add_guest(self, &next);
    }
    qsort(self->guests, self->guest_count, sizeof(guest), by_rank);
    return SHOAL_OK;
}

static int cpus_of_guests(const assembly *self) {
    cpu_set_t all;
    CPU_ZERO(&all);
    for (size_t i = 0; i < self->guest_count; i++) CPU_OR(&all, &all, &self->guests[i].greeting.allowed);
    return sh_cpus_usable(&all);
}

static int only_cpu(const cpu_set_t *allowed) {
    if (CPU_COUNT(allowed) != 1) return SH_UNBOUND;
    size_t cpu = 0;
    while (!CPU_ISSET(cpu, allowed)) cpu++;
    return (int)cpu;
}

static shoal_status hand_out_local_ranks(assembly *self) {
    SH_TRY(admit_guests(self));
    int count = (int)self->guest_count;
    SH_TRY(sh_host_table_create(count, cpus_of_guests(self), &self->descriptor, &self->host_table));
    memcpy(self->host_table->key, self->charter.key, SH_KEY_BYTES);
    for (int local_rank = 0; local_rank < count; local_rank++) {
        self->host_table->entries[local_rank].rank = self->guests[local_rank].greeting.rank;
        self->host_table->entries[local_rank].cpu = only_cpu(&self->guests[local_rank].greeting.allowed);
    }
    for (int local_rank = 0; local_rank < count; local_rank++) {
        if (self->guests[local_rank].socket == SH_NO_DESCRIPTOR)
            self->local_rank = local_rank;
        else
            SH_TRY(
                sh_neighbours_send(self->guests[local_rank].socket, &local_rank, sizeof local_rank, self->descriptor));
    }
    return SHOAL_OK;
}

static shoal_status receive_local_rank(assembly *self) {
    SH_TRY(sh_neighbours_receive(self->socket, &self->local_rank, sizeof self->local_rank, &self->descriptor));
    return sh_host_table_map(self->descriptor, &self->host_table);
}

static shoal_status list_members(assembly *self) {
    size_t count = (size_t)self->host_table->local_size;
    int32_t *ranks = sh_allocate_zeroed(count, sizeof *ranks);
    for (size_t local_rank = 0; local_rank < count; local_rank++)
        ranks[local_rank] = self->host_table->entries[local_rank].rank;
    shoal_status status = self->launcher->calls->put(self->launcher, MEMBERS_NAME, ranks, count * sizeof *ranks);
    free(ranks);
    return status;
}

/* `ranks` is scratch, with room for the whole job. */
static shoal_status read_lists(assembly *self, int32_t *ranks) {
    int size = self->launcher->size, host = 0;
    for (int rank = 0; rank < size; rank++) self->hosts[rank] = UNLISTED;
    for (int lowest = 0; lowest < size; lowest++) {
        if (self->hosts[lowest] != UNLISTED) continue;
        size_t bytes = (size_t)size * sizeof *ranks;
        SH_TRY(self->launcher->calls->get(self->launcher, lowest, MEMBERS_NAME, ranks, &bytes));
        for (size_t i = 0; i < bytes / sizeof *ranks; i++) {
            if (ranks[i] < lowest || ranks[i] >= size || self->hosts[ranks[i]] != UNLISTED)
                return sh_fail(SHOAL_SYSTEM, "the host of rank %d claims rank %d, which is not there", lowest,
                               ranks[i]);
            self->hosts[ranks[i]] = host;
        }
        if (self->hosts[lowest] != host++) return sh_fail(SHOAL_SYSTEM, "rank %d is on no host", lowest);
    }
    return SHOAL_OK;
}

static shoal_status find_hosts(assembly *self) {
    size_t bytes = (size_t)self->launcher->size * sizeof *self->hosts;
    self->hosts = sh_allocate(bytes);
    if (self->local_rank == 0) SH_TRY(list_members(self));
    SH_TRY(self->launcher->calls->fence(self->launcher));
    if (!self->is_host_leader) return sh_neighbours_receive(self->socket, self->hosts, bytes, NULL);
    int32_t *ranks = sh_allocate(bytes);
    shoal_status status = read_lists(self, ranks);
    free(ranks);
    for (size_t local_rank = 0; local_rank < self->guest_count && status == SHOAL_OK; local_rank++)
        if (self->guests[local_rank].socket != SH_NO_DESCRIPTOR)
            status = sh_neighbours_send(self->guests[local_rank].socket, self->hosts, bytes, SH_NO_DESCRIPTOR);
    return status;
}

static shoal_status assemble(assembly *self) {
    SH_TRY(share_charter(self));
    SH_TRY(meet(self));
    SH_TRY(self->is_host_leader ? hand_out_local_ranks(self) : receive_local_rank(self));
    return self->host_table->local_size == self->launcher->size ? SHOAL_OK : find_hosts(self);
}

static void close_if_open(int descriptor) {
    if (descriptor != SH_NO_DESCRIPTOR) close(descriptor);
}

shoal_status sh_assemble(sh_launcher *launcher, int *descriptor, int *local_rank, int **hosts) {
    assembly self = {.launcher = launcher, .socket = SH_NO_DESCRIPTOR, .descriptor = SH_NO_DESCRIPTOR};
    shoal_status status = assemble(&self);
    for (size_t i = 0; i < self.guest_count; i++) close_if_open(self.guests[i].socket);
    close_if_open(self.socket);
    free(self.guests);
    sh_host_table_unmap(self.host_table);
    if (status != SHOAL_OK) {
        close_if_open(self.descriptor);
        free(self.hosts);
        return status;
    }
    *descriptor = self.descriptor;
    *local_rank = self.local_rank;
    *hosts = self.hosts;
    return SHOAL_OK;
}
