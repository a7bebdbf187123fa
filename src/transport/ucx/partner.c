/* What passes between this rank and each partner: numbered frames, refunds of the window, and a goodbye. */
#include "transport/ucx/ucx.h"

#ifdef SH_HAVE_UCX

#include "base/memory.h"
#include "transport/ucx/partner.h"

/* The transport's own kinds. Only a goodbye is numbered; a loss never travels. */
enum { GOODBYE = SH_FIRST_PRIVATE_FRAME, GOODBYE_HEARD, REFUND, LOSS };

static const size_t PIECE_BYTES = 64 * SH_KIB, WINDOW_BYTES = SH_MIB;

typedef struct parcel {
    sh_link link;
    sh_partner *partner;
    sh_label label;
    size_t bytes;
    void *lent; /* the payload, where it is still in UCX's memory */
    char payload[];
} parcel;

static size_t cost_of(size_t bytes) { return sizeof(parcel) + bytes; }
static size_t label_bytes(size_t word_count) { return offsetof(sh_label, frame.words) + word_count * sizeof(uint64_t); }

static parcel *new_parcel(sh_partner *partner, size_t room_bytes) {
    parcel *fresh = sh_allocate(sizeof *fresh + room_bytes);
    *fresh = (parcel){.partner = partner, .bytes = room_bytes};
    return fresh;
}

static void free_parcel(parcel *spent) {
    const sh_ucx_library *library = &spent->partner->ucx->library;
    if (spent->lent) library->ucp_am_data_release(library->worker, spent->lent);
    free(spent);
}

static void free_parcels(sh_link *list) {
    SH_LIST_EACH (link, list) free_parcel(SH_CONTAINER_OF(link, parcel, link));
    sh_list_init(list);
}

static uint64_t seal_with(const sh_ucx *ucx, int peer) {
    uint64_t own = (uint64_t)ucx->place.rank, other = (uint64_t)peer;
    return sh_seal(ucx->place.secret, (uint64_t[]){SH_WIRE_VERSION, sh_min(own, other), sh_max(own, other)}, 3);
}

/* Even a partner that only sends gets an endpoint, for the refunds and so that its loss is seen. */
sh_partner *sh_partner_of(sh_ucx *ucx, int peer) {
    sh_partner *partner = sh_map_find(&ucx->by_rank, (uint64_t)peer);
    if (SH_LIKELY(partner)) return partner;
    sh_map_put(&ucx->by_rank, (uint64_t)peer, partner = sh_allocate(sizeof *partner));
    *partner = (sh_partner){.base = {&ucx->transport, peer, NULL},
                            .ucx = ucx,
                            .seal = seal_with(ucx, peer),
                            .sought_since_ns = sh_now_ns()};
    sh_list_init(&partner->unsent);
    sh_list_init(&partner->early);
    sh_list_append(&ucx->partners, &partner->link);
    sh_list_append(&ucx->sought, &partner->sought_link);
    sh_alarm_set(&ucx->search_alarm, 0);
    return partner;
}

/* With a failure that sh_fail has just worded. The loss queues behind the partner's frames. */
static void give_up(sh_partner *partner, shoal_status status) {
    if (partner->failure.status) return;
    sh_failure_set(&partner->failure, status);
    parcel *loss = new_parcel(partner, 0);
    loss->label.frame.kind = LOSS;
    sh_list_append(&partner->ucx->arrived, &loss->link);
}

static void on_error(void *owner, ucp_ep_h endpoint, ucs_status_t status) {
    (void)endpoint;
    sh_partner *partner = owner;
    sh_set_error("UCX reports: %s", partner->ucx->library.ucs_status_string(status));
    give_up(partner,
            status == UCS_ERR_ENDPOINT_TIMEOUT || status == UCS_ERR_TIMED_OUT ? SHOAL_TIMED_OUT : SHOAL_PEER_FAILED);
}

static void on_sent(void *request, ucs_status_t status, void *sent) {
    sh_partner *partner = ((parcel *)sent)->partner;
    if (status != UCS_OK) on_error(partner, NULL, status);
    if (request) partner->ucx->library.ucp_request_free(request);
    free(sent);
}

static void dispatch(parcel *outgoing) {
    ucp_request_param_t how = {.op_attr_mask =
                                   UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA | UCP_OP_ATTR_FIELD_FLAGS,
                               .flags = UCP_AM_SEND_FLAG_EAGER,
                               .cb.send = on_sent,
                               .user_data = outgoing};
    const sh_partner *partner = outgoing->partner;
    ucs_status_ptr_t request = partner->ucx->library.ucp_am_send_nbx(
        partner->endpoint, SH_UCX_MESSAGE_ID, &outgoing->label, label_bytes(outgoing->label.frame.word_count),
        outgoing->payload, outgoing->bytes, &how);
    if (!UCS_PTR_IS_PTR(request)) on_sent(NULL, UCS_PTR_STATUS(request), outgoing);
}

static void post(sh_partner *partner, const sh_frame *frame, const sh_view *view, size_t offset, size_t bytes) {
    if (partner->failure.status) return;
    parcel *outgoing = new_parcel(partner, bytes);
    outgoing->label.seal = partner->seal;
    outgoing->label.from = partner->ucx->place.rank;
    if (frame->kind <= GOODBYE) outgoing->label.number = partner->sent++;
    memcpy(&outgoing->label.frame, frame, label_bytes(frame->word_count) - offsetof(sh_label, frame));
    if (bytes) sh_view_read(view, offset, outgoing->payload, bytes);
    if (partner->endpoint)
        dispatch(outgoing);
    else
        sh_list_append(&partner->unsent, &outgoing->link);
}

ptrdiff_t sh_partner_send(sh_partner *partner, const sh_frame *frame, const sh_view *view, size_t offset,
                          size_t bytes) {
    if (partner->failure.status || partner->has_parted) return (ptrdiff_t)bytes;
    if (partner->spent - partner->refunded >= WINDOW_BYTES) return SH_NO_ROOM;
    bytes = sh_min(bytes, PIECE_BYTES);
    partner->spent += cost_of(bytes);
    post(partner, frame, view, offset, bytes);
    return (ptrdiff_t)bytes;
}

static shoal_status create_endpoint(sh_partner *partner, const sh_card *card) {
    sh_ucx *ucx = partner->ucx;
    ucp_ep_params_t how = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS | UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE |
                                         UCP_EP_PARAM_FIELD_ERR_HANDLER,
                           .address = (const ucp_address_t *)card->data,
                           .err_mode = UCP_ERR_HANDLING_MODE_PEER,
                           .err_handler = {on_error, partner}};
    SH_TRY(sh_ucx_check(&ucx->library, "it cannot be reached through UCX",
                        ucx->library.ucp_ep_create(ucx->library.worker, &how, &partner->endpoint)));
    SH_LIST_EACH (link, &partner->unsent) dispatch(SH_CONTAINER_OF(link, parcel, link));
    sh_list_init(&partner->unsent);
    return SHOAL_OK;
}

bool sh_partner_try(sh_ucx *ucx, int peer, const sh_card *card) {
    sh_partner *partner = sh_partner_of(ucx, peer);
    sh_list_remove(&partner->sought_link);
    if (create_endpoint(partner, card) == SHOAL_OK) return true;
    sh_list_remove(&partner->link);
    sh_map_remove(&ucx->by_rank, (uint64_t)peer);
    free(partner);
    return false;
}

static shoal_status seek(sh_partner *partner) {
    sh_card card;
    SH_TRY(sh_card_look_up(&partner->ucx->place, partner->base.rank, &card));
    return card.bytes ? create_endpoint(partner, &card) : SHOAL_OK;
}

void sh_partners_seek(sh_ucx *ucx) {
    SH_LIST_EACH (link, &ucx->sought) {
        sh_partner *partner = SH_CONTAINER_OF(link, sh_partner, sought_link);
        if (seek(partner) != SHOAL_OK) give_up(partner, SHOAL_PEER_FAILED);
        uint64_t now = sh_now_ns();
        if (partner->endpoint || partner->failure.status)
            sh_list_remove(link);
        else
            sh_alarm_set(&ucx->search_alarm, now + sh_card_patience_ns(now - partner->sought_since_ns));
    }
}

static parcel *parcel_at(sh_link *link) { return SH_CONTAINER_OF(link, parcel, link); }

/* Puts it among the early ones, and passes on all whose turn has come. */
static void line_up(sh_partner *partner, parcel *fresh) {
    sh_link *after = &partner->early;
    while (after->previous != &partner->early &&
           (int32_t)(parcel_at(after->previous)->label.number - fresh->label.number) > 0)
        after = after->previous;
    sh_list_append(after, &fresh->link);
    SH_LIST_EACH (link, &partner->early) {
        if (parcel_at(link)->label.number != partner->received) return;
        partner->received++;
        sh_list_remove(link);
        sh_list_append(&partner->ucx->arrived, link);
        if (parcel_at(link)->label.frame.kind != GOODBYE) continue;
        partner->has_parted = true;
        post(partner, &(sh_frame){.kind = GOODBYE_HEARD}, NULL, 0, 0);
    }
}

/* Null where it is not from a rank of this job. */
static sh_partner *read_label(sh_ucx *ucx, const void *header, size_t header_bytes, sh_label *label) {
    if (header_bytes < label_bytes(0) || header_bytes > sizeof *label) return NULL;
    memcpy(label, header, header_bytes);
    if (header_bytes != label_bytes(label->frame.word_count) || label->from < 0 || label->from >= ucx->place.size)
        return NULL;
    const sh_partner *known = sh_map_find(&ucx->by_rank, (uint64_t)label->from);
    return label->seal == (known ? known->seal : seal_with(ucx, label->from)) ? sh_partner_of(ucx, label->from) : NULL;
}

ucs_status_t sh_ucx_on_message(void *owner, const void *header, size_t header_bytes, void *data, size_t bytes,
                               const ucp_am_recv_param_t *details) {
    sh_label label = {0};
    sh_partner *partner = read_label(owner, header, header_bytes, &label);
    if (!partner || partner->failure.status || details->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV) return UCS_OK;
    if (label.frame.kind == REFUND) partner->refunded = sh_max(partner->refunded, label.frame.words[0]);
    if (label.frame.kind == GOODBYE_HEARD) partner->has_parted = true;
    if (label.frame.kind > GOODBYE) return UCS_OK;
    bool borrows = bytes > SH_WHOLE_BYTES && details->recv_attr & UCP_AM_RECV_ATTR_FLAG_DATA;
    parcel *fresh = new_parcel(partner, borrows ? 0 : bytes);
    if (fresh->bytes) memcpy(fresh->payload, data, bytes);
    fresh->label = label;
    fresh->bytes = bytes;
    fresh->lent = borrows ? data : NULL;
    line_up(partner, fresh);
    return borrows ? UCS_INPROGRESS : UCS_OK;
}

static void refund(sh_partner *partner, size_t bytes) {
    partner->taken += cost_of(bytes);
    if (partner->taken - partner->credited < WINDOW_BYTES / 4 || partner->has_parted) return;
    partner->credited = partner->taken;
    post(partner, &(sh_frame){REFUND, 1, .words = {partner->taken}}, NULL, 0, 0);
}

bool sh_ucx_deliver(sh_ucx *ucx) {
    if (sh_list_is_empty(&ucx->arrived)) return false;
    parcel *oldest = parcel_at(ucx->arrived.next);
    sh_list_remove(&oldest->link);
    sh_partner *partner = oldest->partner;
    const sh_receiver *receiver = &ucx->place.receiver;
    const sh_frame *frame = &oldest->label.frame;
    bool is_lost = frame->kind == LOSS && !partner->has_parted;
    if (!ucx->leaving) {
        sh_control_unlock(ucx->place.control);
        if (is_lost) receiver->lost(receiver->owner, &partner->base, &partner->failure);
        if (frame->kind == GOODBYE) receiver->lost(receiver->owner, &partner->base, NULL);
        if (frame->kind < GOODBYE)
            receiver->deliver(receiver->owner, &partner->base, frame, oldest->lent ? oldest->lent : oldest->payload,
                              oldest->bytes);
        sh_control_lock(ucx->place.control);
    }
    refund(partner, oldest->bytes);
    free_parcel(oldest);
    return true;
}

bool sh_partner_part(sh_partner *partner) {
    if (!partner->said_goodbye && !partner->has_parted) post(partner, &(sh_frame){.kind = GOODBYE}, NULL, 0, 0);
    partner->said_goodbye = true;
    return partner->has_parted || partner->failure.status || sh_is_known_dead(&partner->ucx->place, partner->base.rank);
}

static void close_endpoint(const sh_ucx_library *library, ucp_ep_h endpoint) {
    ucp_request_param_t how = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = UCP_EP_CLOSE_FLAG_FORCE};
    ucs_status_ptr_t request = library->ucp_ep_close_nbx(endpoint, &how);
    if (!UCS_PTR_IS_PTR(request)) return;
    while (library->ucp_request_check_status(request) == UCS_INPROGRESS) library->ucp_worker_progress(library->worker);
    library->ucp_request_free(request);
}

void sh_partners_destroy(sh_ucx *ucx) {
    SH_LIST_EACH (link, &ucx->partners) {
        sh_partner *partner = SH_CONTAINER_OF(link, sh_partner, link);
        give_up(partner, sh_fail(SHOAL_CANCELLED, "this rank has left"));
        if (partner->endpoint) close_endpoint(&ucx->library, partner->endpoint);
    }
    free_parcels(&ucx->arrived);
    SH_LIST_EACH (link, &ucx->partners) {
        sh_partner *partner = SH_CONTAINER_OF(link, sh_partner, link);
        free_parcels(&partner->unsent);
        free_parcels(&partner->early);
        sh_failure_clear(&partner->failure);
        free(partner);
    }
}

#endif
