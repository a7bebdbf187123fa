/* Mailboxes. A name stands for a channel of the group, which each member makes when it first uses the name. */
#include "api/set.h"
#include "base/hash.h"
#include "base/memory.h"

struct sh_mailbox {
    sh_group *channel;
    char name[];
};

void sh_mailbox_destroy(void *object) {
    sh_mailbox *mailbox = object;
    sh_p2p_purge(mailbox->channel->rank, mailbox->channel->context);
    sh_group_release(mailbox->channel);
    free(mailbox);
}

SH_NOINLINE static shoal_status switch_mailbox(shoal_group *group, const char *name) {
    SH_TRY(sh_check_name(name));
    uint64_t key = sh_hash_text(name, 0);
    sh_mailbox *mailbox = sh_map_find(&group->mailboxes, key);
    if (!mailbox) {
        mailbox = sh_allocate(sizeof *mailbox + strlen(name) + 1);
        *mailbox = (sh_mailbox){sh_group_channel(group->core, key)};
        memcpy(mailbox->name, name, strlen(name) + 1);
        sh_group_set_name(mailbox->channel, name);
        mailbox->channel->traits.noun = "mailbox";
        sh_map_put(&group->mailboxes, key, mailbox);
    }
    group->last_mailbox = mailbox;
    return SHOAL_OK;
}

/* What every call on a mailbox begins with. */
SH_INLINE shoal_status open_mailbox(shoal_group *group, const char *name, const shoal_options *options, bool may_defer,
                                    sh_caller *caller, sh_mailbox **mailbox) {
    if (SH_UNLIKELY(!name || !group->last_mailbox || strcmp(name, group->last_mailbox->name) != 0))
        SH_TRY(switch_mailbox(group, name));
    *mailbox = group->last_mailbox;
    if (options) SH_TRY(sh_take_waiting_options(options, may_defer, caller));
    return sh_check_token(caller);
}

SH_INLINE shoal_status find_source(const shoal_group *group, int sender, int *source) {
    *source = sender == SHOAL_ANYONE ? SH_ANY_SOURCE : sender;
    return sender == SHOAL_ANYONE ? SHOAL_OK : sh_check_rank(group, sender, "sender");
}

SH_INLINE shoal_status check_view(const sh_view *view) {
    SH_TRY(sh_check_length(view->bytes, 1, 1));
    return view->bytes ? sh_check_pointer(view->base, "the buffer") : SHOAL_OK;
}

SH_INLINE shoal_status send_to(shoal_group *group, sh_caller *caller, int receiver, const char *name, sh_view view,
                               const shoal_options *options) {
    sh_mailbox *mailbox;
    sh_pending *pending;
    SH_TRY(sh_check_rank(group, receiver, "receiver"));
    SH_TRY(check_view(&view));
    SH_TRY(open_mailbox(group, name, options, true, caller, &mailbox));
    if (!options || !options->set) return sh_send(mailbox->channel, caller, receiver, 0, &view, SH_SEND_STANDARD);
    SH_TRY(sh_set_prepare(options, group, caller->name, mailbox->name, &pending));
    sh_send_start(&pending->transfer, mailbox->channel, receiver, 0, &view, SH_SEND_STANDARD);
    sh_set_add(pending, &group->transfers);
    return SHOAL_OK;
}

shoal_status shoal_send(shoal_group *group, int receiver, const char *mailbox, const void *data, size_t bytes,
                        const shoal_options *options) {
    SH_TRY(sh_enter(group, __func__));
    return sh_exit(group, __func__, mailbox,
                   send_to(group, &SH_THIS_CALL, receiver, mailbox, sh_view_of_bytes(data, bytes), options));
}

SH_INLINE shoal_status receive_from(shoal_group *group, sh_caller *caller, int sender, const char *name, sh_view view,
                                    shoal_envelope *envelope, const shoal_options *options) {
    int source;
    sh_mailbox *mailbox;
    sh_pending *pending;
    SH_TRY(find_source(group, sender, &source));
    SH_TRY(check_view(&view));
    SH_TRY(open_mailbox(group, name, options, true, caller, &mailbox));
    if (!options || !options->set) {
        sh_envelope got = {0};
        shoal_status status = sh_receive(mailbox->channel, caller, source, 0, &view, &got);
        sh_envelope_show(envelope, got, status);
        return status;
    }
    SH_TRY(sh_set_prepare(options, group, caller->name, mailbox->name, &pending));
    pending->envelope = envelope;
    sh_receive_start(&pending->transfer, mailbox->channel, source, 0, &view);
    sh_set_add(pending, &group->transfers);
    return SHOAL_OK;
}

shoal_status shoal_receive(shoal_group *group, int sender, const char *mailbox, void *buffer, size_t capacity,
                           shoal_envelope *envelope, const shoal_options *options) {
    SH_TRY(sh_enter(group, __func__));
    sh_view view = sh_view_of_bytes(buffer, capacity);
    return sh_exit(group, __func__, mailbox,
                   receive_from(group, &SH_THIS_CALL, sender, mailbox, view, envelope, options));
}

static shoal_status peek(shoal_group *group, sh_caller *caller, int sender, const char *name, shoal_envelope *envelope,
                         const shoal_options *options) {
    int source;
    sh_mailbox *mailbox;
    sh_envelope seen;
    SH_TRY(find_source(group, sender, &source));
    SH_TRY(open_mailbox(group, name, options, false, caller, &mailbox));
    SH_TRY(sh_probe(mailbox->channel, caller, source, 0, &seen, NULL));
    sh_envelope_show(envelope, seen, SHOAL_OK);
    return SHOAL_OK;
}

shoal_status shoal_peek(shoal_group *group, int sender, const char *mailbox, shoal_envelope *envelope,
                        const shoal_options *options) {
    SH_TRY(sh_enter(group, __func__));
    return sh_exit(group, __func__, mailbox, peek(group, &SH_THIS_CALL, sender, mailbox, envelope, options));
}
