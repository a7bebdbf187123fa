/* Partings. An agreement ends in a callback, in the midst of anything, so that only queues its owner to be freed. */
#include "api/parting.h"

#include "api/member.h"

#include <stdlib.h>

static void agreed(sh_request *request) {
    sh_parting *parting = SH_CONTAINER_OF(request, sh_parting, agreement.request);
    sh_list_append(&parting->member->parted, &parting->link);
}

/* In a group that is too large to agree, the owner stays until the member leaves. */
void sh_parting_begin(sh_parting *parting, sh_member *member, sh_group *among, void (*free_owner)(sh_parting *)) {
    *parting = (sh_parting){.member = member, .free_owner = free_owner};
    sh_list_init(&parting->link);
    if (sh_agreement_start(&parting->agreement, among, &parting->agreement_state) != SHOAL_OK) return;
    if (parting->agreement.request.done)
        agreed(&parting->agreement.request);
    else
        parting->agreement.request.on_done = agreed;
}

/* A member that a death leaves without the decision loses only the memory. */
void sh_parting_forget(sh_parting *parting) {
    if (!parting->agreement_state) return;
    sh_agreement_state_destroy(parting->agreement_state);
    sh_members_release(parting->agreement.survivors);
    free(parting->agreement.request.error);
    sh_list_remove(&parting->link);
}

void sh_partings_reap(sh_member *member) {
    sh_member_catch_up(member);
    while (!sh_list_is_empty(&member->parted)) {
        sh_parting *parting = SH_CONTAINER_OF(sh_list_pop(&member->parted), sh_parting, link);
        parting->free_owner(parting);
    }
}
