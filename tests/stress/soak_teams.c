/* The soak's communicators, which are made from each other in every way and replace each other. A lane has more of
 * them than a rank has shared buffers, so collectives take both of their paths. */
#include "stress/soak.h"

/* Members of a colour, in the order of their keys and then of their ranks. */
static team divide(const team *parent, const int *colours, const int *keys) {
    team part = {0};
    for (int key = 0; key < parent->size; key++)
        for (int rank = 0; rank < parent->size; rank++) {
            if (keys[rank] != key || colours[rank] != colours[parent->rank]) continue;
            if (rank == parent->rank) part.rank = part.size;
            part.members[part.size++] = parent->members[rank];
        }
    return part;
}

static MPI_Group group_of(const team *it) {
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, it->size, it->members, &group);
    MPI_Group_free(&world);
    return group;
}

static team make_part(lane *self, const team *parent, int way) {
    int colours[MOST_RANKS], keys[MOST_RANKS], colour_count = 1 + pick(&self->script, 2);
    for (int rank = 0; rank < parent->size; rank++) {
        colours[rank] = pick(&self->script, colour_count);
        keys[rank] = pick(&self->script, parent->size);
    }
    team part = divide(parent, colours, keys);
    MPI_Group group = group_of(&part);
    if (way == 0) MPI_Comm_split(parent->comm, colours[parent->rank], keys[parent->rank], &part.comm);
    if (way == 1) MPI_Comm_create(parent->comm, group, &part.comm);
    if (way == 2) MPI_Comm_create_group(parent->comm, group, self->number, &part.comm);
    MPI_Group_free(&group);
    return part;
}

static team make_copy(const team *parent, int way) {
    team copy = *parent;
    MPI_Request request = MPI_REQUEST_NULL;
    if (way == 0) MPI_Comm_dup(parent->comm, &copy.comm);
    if (way == 1) MPI_Comm_idup(parent->comm, &copy.comm, &request);
    if (way == 2) MPI_Cart_create(parent->comm, 1, &parent->size, (int[]){true}, false, &copy.comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return copy;
}

static void check_team(lane *self, const team *it) {
    MPI_Group found, expected = group_of(it);
    int rank, likeness;
    MPI_Comm_rank(it->comm, &rank);
    MPI_Comm_group(it->comm, &found);
    MPI_Group_compare(found, expected, &likeness);
    EXPECT(self, rank, it->rank);
    EXPECT(self, likeness, MPI_IDENT);
    MPI_Group_free(&found);
    MPI_Group_free(&expected);
    self->operations++;
}

void play_new_team(lane *self, const team *parent) {
    team *replaced = &self->teams[1 + pick(&self->script, TEAMS - 1)];
    int way = pick(&self->script, 3);
    /* Teams would only ever shrink. */
    if (pick(&self->script, 2)) parent = &self->teams[0];
    team made = pick(&self->script, 2) ? make_part(self, parent, way) : make_copy(parent, way);
    check_team(self, &made);
    MPI_Comm_free(&replaced->comm);
    *replaced = made;
}

void open_teams(lane *self) {
    team world = {.comm = MPI_COMM_WORLD};
    MPI_Comm_rank(world.comm, &world.rank);
    MPI_Comm_size(world.comm, &world.size);
    for (int rank = 0; rank < world.size; rank++) world.members[rank] = rank;
    for (int i = 0; i < TEAMS; i++) self->teams[i] = make_copy(&world, 0);
}

void close_teams(lane *self) {
    for (int i = 0; i < TEAMS; i++) MPI_Comm_free(&self->teams[i].comm);
}
