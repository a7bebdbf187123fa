/* What follows from the description of a call. */
#include "plan/steps.h"

const char *sh_kind_name(sh_kind kind) {
    static const char *const names[SH_KINDS] = {
        [SH_BARRIER] = "barrier",
        [SH_BROADCAST] = "broadcast",
        [SH_REDUCE] = "reduce",
        [SH_ALLREDUCE] = "allreduce",
        [SH_SCAN] = "scan",
        [SH_EXSCAN] = "exscan",
        [SH_SCATTER] = "scatter",
        [SH_SCATTERV] = "scatterv",
        [SH_GATHER] = "gather",
        [SH_GATHERV] = "gatherv",
        [SH_ALLGATHER] = "allgather",
        [SH_ALLGATHERV] = "allgatherv",
        [SH_ALLTOALL] = "alltoall",
        [SH_ALLTOALLV] = "alltoallv",
        [SH_REDUCE_SCATTER] = "reduce-scatter",
        [SH_REDUCE_SCATTERV] = "reduce-scatterv",
        [SH_NEIGHBOURS] = "neighbour exchange",
    };
    return (unsigned)kind < SH_KINDS ? names[kind] : "unknown collective";
}

int sh_collective_input_blocks(const sh_collective *call) {
    const sh_team *team = call->team;
    switch (call->kind) {
    case SH_SCATTERV: return team->rank == call->root ? sh_places(call) : 0;
    case SH_ALLTOALLV: return sh_is_in_place(call) ? 0 : sh_places(call);
    case SH_REDUCE_SCATTERV:
        if (team->first_side) return team->size - sh_places(call);
        return call->coordinator && team->rank == call->root ? 0 : sh_places(call);
    case SH_NEIGHBOURS: return call->destination_count;
    default: return 0;
    }
}

int sh_collective_output_blocks(const sh_collective *call) {
    switch (call->kind) {
    case SH_GATHERV: return call->team->rank == call->root ? sh_places(call) : 0;
    case SH_ALLGATHERV:
    case SH_ALLTOALLV: return sh_places(call);
    case SH_NEIGHBOURS: return call->source_count;
    default: return 0;
    }
}

int sh_place_of(const sh_collective *call, int member) {
    int first_side = call->team->first_side;
    if (first_side) {
        if (sh_first_side_contributes(call)) return member < first_side ? member : SH_NOBODY;
        return member >= first_side ? member - first_side : SH_NOBODY;
    }
    if (call->coordinator && member == call->root) return SH_NOBODY;
    if (!call->order) return member - (call->coordinator && member > call->root);
    int place = 0;
    while (call->order[place] != member) place++;
    return place;
}

sh_region sh_input_block(const sh_collective *call, int place) {
    sh_buffer buffer = sh_is_in_place(call) && !sh_kind_scatters(call->kind) ? SH_OUTPUT : SH_INPUT;
    if (!sh_kind_has_own_blocks(call->kind)) return (sh_region){buffer, 0, (size_t)place * call->bytes};
    if (buffer == SH_INPUT || call->kind != SH_REDUCE_SCATTERV) return (sh_region){buffer, place, 0};
    return sh_output_at(sh_total_bytes(call->input_bytes, place));
}
