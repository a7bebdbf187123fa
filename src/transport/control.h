/* The control thread of a rank that uses a network. It sleeps until a descriptor is ready or an alarm is due, and does
 * what must not wait for the rank's next call: it makes connections, lets out what was held back, watches for silent
 * hosts, and wakes the rank. It touches nothing of the core, and a user's buffer only for UCX's puts and gets.
 *
 * Handlers run one at a time, with the lock held. Only they may free a watch while the thread runs. */
#ifndef SH_TRANSPORT_CONTROL_H
#define SH_TRANSPORT_CONTROL_H

#include "base/platform.h"
#include "base/status.h"

#include <pthread.h>
#include <sys/epoll.h>

typedef struct sh_watch {
    void (*on_ready)(struct sh_watch *watch);
} sh_watch;

typedef struct sh_alarm {
    sh_watch watch;
    void (*on_due)(struct sh_alarm *alarm); /* null until it is opened */
    int descriptor;
    uint64_t due_ns; /* under the lock; SH_NEVER where it is not set */
} sh_alarm;

typedef struct sh_control {
    pthread_mutex_t lock;
    int events;
    sh_alarm end;
    pthread_t thread;
    bool running; /* under the lock, once the thread has started */
} sh_control;

/* Watches and alarms may be set up between opening and starting, and closed between stopping and closing. */
shoal_status sh_control_open(sh_control *control);
shoal_status sh_control_start(sh_control *control);
void sh_control_stop(sh_control *control);
void sh_control_close(sh_control *control);

/* Starts or changes the watch on a descriptor; `events` are epoll's. */
void sh_control_watch(sh_control *control, int descriptor, uint32_t events, sh_watch *watch);
void sh_control_forget(sh_control *control, int descriptor);

shoal_status sh_alarm_open(sh_alarm *alarm, sh_control *control, void (*on_due)(sh_alarm *));
void sh_alarm_close(sh_alarm *alarm);

/* With the lock held: makes it go off once, at that time by sh_now_ns, unless it is set for an earlier one. */
void sh_alarm_set(sh_alarm *alarm, uint64_t due_ns);

static inline void sh_control_lock(sh_control *control) { pthread_mutex_lock(&control->lock); }
static inline void sh_control_unlock(sh_control *control) { pthread_mutex_unlock(&control->lock); }

#endif
