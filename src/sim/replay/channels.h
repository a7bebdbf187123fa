/* The packets from one recorded rank to another, which arrive in the order in which they were sent. Between hosts they
 * cross the links one after another, so a channel is one flow, as a connection is. A channel exists while it has
 * something to send, or packets that have not been taken. */
#ifndef SH_SIM_REPLAY_CHANNELS_H
#define SH_SIM_REPLAY_CHANNELS_H

#include "sim/replay/ranks.h"

typedef enum sh_packet_kind {
    SH_PACKET_DATA,
    SH_PACKET_READY_TO_SEND,
    SH_PACKET_CLEAR_TO_SEND,
    SH_PACKET_SINGLE_COPY
} sh_packet_kind;

typedef struct sh_packet {
    sh_link link;
    struct sh_channel *channel;
    struct sh_sim_message *message;
    sh_packet_kind kind;
    size_t bytes;
    double sent, delay, due;
    double cost; /* to its receiver */
} sh_packet;

typedef struct sh_channel {
    sh_queued entry; /* its key has the ends */
    sh_callback arrival;
    const sh_way *way;
    bool is_routed, shares_memory;
    size_t eager_bytes;
    size_t room_bytes, untaken_bytes;
    uint32_t untaken; /* packets */
    sh_link sends;    /* the messages that have data still to go */
    sh_link waiting;  /* in its sender's backlog */
    sh_link unsent, flying;
} sh_channel;

sh_channel *sh_channel_between(sh_world *world, int from, int to);

/* Frees it if it is idle. */
void sh_channel_release(sh_world *world, sh_channel *channel);

/* Fills in the packet's channel and times, and sends a copy. */
void sh_channel_send(sh_world *world, sh_channel *channel, sh_packet packet);

/* rank_messages.c: it has come to its receiver's inbox. */
void sh_packet_arrives(sh_world *world, const sh_packet *packet);

#endif
