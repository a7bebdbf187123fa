/* MPI's groups, which are the core's sets of members. */
#include "base/memory.h"
#include "mpi/comm.h"

static sh_mpi_group empty = {.object = SH_MPI_PREDEFINED(SH_MPI_GROUP, MPI_GROUP_EMPTY)};

shoal_status sh_mpi_group_find(sh_mpi_call *call, MPI_Group group, sh_mpi_group **found) {
    if (group == MPI_GROUP_EMPTY && !empty.members) empty.members = sh_members_range(0, 1, 0);
    *found = group == MPI_GROUP_EMPTY ? &empty : sh_mpi_object_find(SH_MPI_VALUE(group), SH_MPI_GROUP);
    return sh_mpi_found(call, *found, SH_MPI_GROUP, group);
}

static void destroy(sh_mpi_object *object) {
    sh_mpi_group *group = (sh_mpi_group *)object;
    sh_members_release(group->members);
    sh_mpi_release(group->session);
    sh_mpi_object_free(object);
}

MPI_Group sh_mpi_group_create(sh_members *members, sh_mpi_scope *session) {
    if (members->count == 0) return sh_members_release(members), MPI_GROUP_EMPTY;
    sh_mpi_group *group = sh_mpi_object_create(sizeof *group, SH_MPI_GROUP, destroy);
    group->members = members;
    group->session = sh_mpi_retain(session);
    return SH_MPI_HANDLE(MPI_Group, group->object.value);
}

/* Ranks of the job, on their way to being a set of members. */
typedef struct gathering {
    int *ranks;
    int count;
} gathering;

static gathering gather_up_to(int most) { return (gathering){sh_reallocate(NULL, (size_t)most, sizeof(int)), 0}; }

/* Adds those of `members` that are in `others`, or that are not. Nobody is in null. */
static void gather(gathering *list, const sh_members *members, const sh_members *others, bool inside) {
    for (int i = 0; i < members->count; i++) {
        int rank = sh_members_at(members, i);
        if ((others && sh_members_find(others, rank) != SH_NOT_A_MEMBER) == inside) list->ranks[list->count++] = rank;
    }
}

static sh_members *gathered(gathering list) {
    sh_members *members = sh_members_list(list.ranks, list.count);
    free(list.ranks);
    return members;
}

static sh_members *unite(const sh_members *first, const sh_members *second) {
    gathering list = gather_up_to(first->count + second->count);
    gather(&list, first, NULL, false);
    gather(&list, second, first, false);
    return gathered(list);
}

static sh_members *sift(const sh_members *members, const sh_members *others, bool inside) {
    gathering list = gather_up_to(members->count);
    gather(&list, members, others, inside);
    return gathered(list);
}

sh_members *sh_mpi_members_among(const sh_members *members, const sh_members *others) {
    return sift(members, others, true);
}

sh_members *sh_mpi_members_pick(const sh_members *members, const int *positions, int count) {
    gathering list = gather_up_to(count);
    for (; list.count < count; list.count++) list.ranks[list.count] = sh_members_at(members, positions[list.count]);
    return gathered(list);
}

sh_members *sh_mpi_members_of_both(const sh_members *local, const sh_members *remote) {
    return sh_members_at(local, 0) < sh_members_at(remote, 0) ? unite(local, remote) : unite(remote, local);
}

int sh_mpi_members_first(const sh_members *members, const sh_members *others, bool inside) {
    for (int i = 0; i < members->count; i++)
        if ((sh_members_find(others, sh_members_at(members, i)) != SH_NOT_A_MEMBER) == inside) return i;
    return SH_NOT_A_MEMBER;
}

int sh_mpi_members_compare(const sh_members *a, const sh_members *b) {
    if (a == b) return MPI_IDENT;
    if (a->count != b->count || sh_mpi_members_first(a, b, false) != SH_NOT_A_MEMBER) return MPI_UNEQUAL;
    for (int i = 0; i < a->count; i++)
        if (sh_members_at(a, i) != sh_members_at(b, i)) return MPI_SIMILAR;
    return MPI_IDENT;
}

static int rank_in(const sh_members *members, int job_rank) {
    int position = sh_members_find(members, job_rank);
    return position == SH_NOT_A_MEMBER ? MPI_UNDEFINED : position;
}

static shoal_status check_rank(sh_mpi_call *call, const sh_members *members, int64_t rank) {
    if (rank >= 0 && rank < members->count) return SHOAL_OK;
    return sh_mpi_fail(call, MPI_ERR_RANK, "%ld is not a rank of the group, which has %d", rank, members->count);
}

SH_MPI(MPI_Group_size, (MPI_Group group, int *size), (group, size)) {
    sh_mpi_group *found;
    SH_TRY(sh_mpi_group_find(call, group, &found));
    return SH_MPI_GIVE(size, found->members->count);
}

SH_MPI(MPI_Group_rank, (MPI_Group group, int *rank), (group, rank)) {
    sh_mpi_group *found;
    SH_TRY(sh_mpi_group_find(call, group, &found));
    return SH_MPI_GIVE(rank, rank_in(found->members, sh_mpi.rank->job.rank));
}

SH_MPI(MPI_Group_translate_ranks, (MPI_Group group1, int n, const int ranks1[], MPI_Group group2, int ranks2[]),
       (group1, n, ranks1, group2, ranks2)) {
    sh_mpi_group *from, *to;
    SH_TRY(sh_mpi_group_find(call, group1, &from) ?: sh_mpi_group_find(call, group2, &to));
    SH_TRY(SH_MPI_NEED_ARRAY(ranks1, n) ?: SH_MPI_NEED_ARRAY(ranks2, n));
    for (int i = 0; i < n; i++) {
        bool nobody = ranks1[i] == MPI_PROC_NULL;
        if (!nobody) SH_TRY(check_rank(call, from->members, ranks1[i]));
        ranks2[i] = nobody ? MPI_PROC_NULL : rank_in(to->members, sh_members_at(from->members, ranks1[i]));
    }
    return SHOAL_OK;
}

SH_MPI(MPI_Group_compare, (MPI_Group group1, MPI_Group group2, int *result), (group1, group2, result)) {
    sh_mpi_group *a, *b;
    SH_TRY(sh_mpi_group_find(call, group1, &a) ?: sh_mpi_group_find(call, group2, &b));
    return SH_MPI_GIVE(result, sh_mpi_members_compare(a->members, b->members));
}

SH_MPI_ANYTIME(MPI_Group_free, (MPI_Group * group), (group)) {
    sh_mpi_group *found;
    SH_TRY(SH_MPI_NEED(group) ?: sh_mpi_group_find(call, *group, &found));
    sh_mpi_take_back(&found->object);
    *group = MPI_GROUP_NULL;
    return SHOAL_OK;
}

typedef enum combination { UNION, INTERSECTION, DIFFERENCE } combination;

static shoal_status combine(sh_mpi_call *call, combination how, MPI_Group group1, MPI_Group group2,
                            MPI_Group *newgroup) {
    sh_mpi_group *a, *b;
    SH_TRY(sh_mpi_group_find(call, group1, &a) ?: sh_mpi_group_find(call, group2, &b) ?: SH_MPI_NEED(newgroup));
    sh_members *members =
        how == UNION ? unite(a->members, b->members) : sift(a->members, b->members, how == INTERSECTION);
    *newgroup = sh_mpi_group_create(members, a->session ?: b->session);
    return SHOAL_OK;
}

SH_MPI_BIND(MPI_Group_union, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup),
            combine(call, UNION, group1, group2, newgroup));
SH_MPI_BIND(MPI_Group_intersection, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup),
            combine(call, INTERSECTION, group1, group2, newgroup));
SH_MPI_BIND(MPI_Group_difference, (MPI_Group group1, MPI_Group group2, MPI_Group *newgroup),
            combine(call, DIFFERENCE, group1, group2, newgroup));

/* `named` has a flag for each of the members. */
static shoal_status gather_range(sh_mpi_call *call, gathering *list, const sh_members *members, bool *named, int first,
                                 int last, int stride) {
    if (stride == 0 || (stride > 0 ? first > last : first < last))
        return sh_mpi_fail(call, MPI_ERR_ARG, "a stride of %d does not lead from %d to %d", stride, first, last);
    for (int64_t rank = first; stride > 0 ? rank <= last : rank >= last; rank += stride) {
        SH_TRY(check_rank(call, members, rank));
        if (named[rank]) return sh_mpi_fail(call, MPI_ERR_RANK, "rank %ld is named twice", rank);
        named[rank] = true;
        list->ranks[list->count++] = sh_members_at(members, (int)rank);
    }
    return SHOAL_OK;
}

/* The group of the ranks that `n` entries name, or of all the others. An entry is one rank, or a range of three. */
static shoal_status choose(sh_mpi_call *call, MPI_Group group, int n, const int *ranks, bool as_ranges, bool included,
                           MPI_Group *newgroup) {
    sh_mpi_group *found;
    SH_TRY(sh_mpi_group_find(call, group, &found) ?: SH_MPI_NEED_ARRAY(ranks, n) ?: SH_MPI_NEED(newgroup));
    const sh_members *all = found->members;
    gathering list = gather_up_to(all->count);
    bool *named = sh_allocate_zeroed((size_t)all->count, sizeof *named);
    shoal_status status = SHOAL_OK;
    for (int i = 0; i < n && status == SHOAL_OK; i++, ranks += as_ranges ? 3 : 1)
        status = gather_range(call, &list, all, named, ranks[0], ranks[as_ranges], as_ranges ? ranks[2] : 1);
    free(named);
    sh_members *chosen = gathered(list);
    if (status == SHOAL_OK)
        *newgroup =
            sh_mpi_group_create(included ? sh_members_retain(chosen) : sift(all, chosen, false), found->session);
    sh_members_release(chosen);
    return status;
}

SH_MPI_BIND(MPI_Group_incl, (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup),
            choose(call, group, n, ranks, false, true, newgroup));
SH_MPI_BIND(MPI_Group_excl, (MPI_Group group, int n, const int ranks[], MPI_Group *newgroup),
            choose(call, group, n, ranks, false, false, newgroup));
SH_MPI_BIND(MPI_Group_range_incl, (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup),
            choose(call, group, n, (const int *)ranges, true, true, newgroup));
SH_MPI_BIND(MPI_Group_range_excl, (MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup),
            choose(call, group, n, (const int *)ranges, true, false, newgroup));
