/* An epoll loop on a thread of its own. It takes one event at a time, so a handler may free any watch. */
#include "transport/control.h"

#include "base/threads.h"

#include <errno.h>
#include <sys/timerfd.h>
#include <unistd.h>

void sh_control_watch(sh_control *control, int descriptor, uint32_t events, sh_watch *watch) {
    struct epoll_event event = {events, {.ptr = watch}};
    if (epoll_ctl(control->events, EPOLL_CTL_MOD, descriptor, &event) == 0) return;
    if (epoll_ctl(control->events, EPOLL_CTL_ADD, descriptor, &event) == 0) return;
    /* The kernel is out of memory, and like the bookkeeping of base/memory.h this cannot be done without. */
    sh_set_system_error("cannot watch a connection");
    sh_die();
}

void sh_control_forget(sh_control *control, int descriptor) {
    epoll_ctl(control->events, EPOLL_CTL_DEL, descriptor, NULL);
}

static void on_timer(sh_watch *watch) {
    sh_alarm *alarm = SH_CONTAINER_OF(watch, sh_alarm, watch);
    uint64_t expiries;
    if (read(alarm->descriptor, &expiries, sizeof expiries) < 0) return;
    alarm->due_ns = SH_NEVER;
    alarm->on_due(alarm);
}

shoal_status sh_alarm_open(sh_alarm *alarm, sh_control *control, void (*on_due)(sh_alarm *)) {
    int timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    if (timer < 0) return sh_fail_system("cannot make a timer for the network");
    *alarm = (sh_alarm){{on_timer}, on_due, timer, SH_NEVER};
    sh_control_watch(control, timer, EPOLLIN, &alarm->watch);
    return SHOAL_OK;
}

void sh_alarm_close(sh_alarm *alarm) {
    if (alarm->on_due) close(alarm->descriptor);
}

void sh_alarm_set(sh_alarm *alarm, uint64_t due_ns) {
    if (due_ns >= alarm->due_ns) return;
    alarm->due_ns = due_ns;
    /* A time of zero would clear the timer. */
    struct itimerspec when = {.it_value = {(time_t)(due_ns / SH_SECOND_NS), (long)(due_ns % SH_SECOND_NS) | 1}};
    timerfd_settime(alarm->descriptor, TFD_TIMER_ABSTIME, &when, NULL);
}

static void on_end(sh_alarm *alarm) { SH_CONTAINER_OF(alarm, sh_control, end)->running = false; }

shoal_status sh_control_open(sh_control *control) {
    *control = (sh_control){.lock = PTHREAD_MUTEX_INITIALIZER, .events = epoll_create1(EPOLL_CLOEXEC)};
    if (control->events < 0) return sh_fail_system("cannot watch the network");
    return sh_alarm_open(&control->end, control, on_end);
}

static void *run(void *argument) {
    sh_control *control = argument;
    pthread_setname_np(pthread_self(), "shoal-control");
    for (bool running = true; running;) {
        struct epoll_event event;
        if (epoll_wait(control->events, &event, 1, -1) != 1) continue;
        sh_watch *watch = event.data.ptr;
        sh_control_lock(control);
        watch->on_ready(watch);
        running = control->running;
        sh_control_unlock(control);
    }
    return NULL;
}

shoal_status sh_control_start(sh_control *control) {
    sigset_t before = sh_own_threads_begin();
    control->running = true;
    int error = pthread_create(&control->thread, NULL, run, control);
    sh_own_threads_end(&before);
    if (!error) return SHOAL_OK;
    control->running = false;
    errno = error;
    return sh_fail_system("cannot start the network's control thread");
}

void sh_control_stop(sh_control *control) {
    sh_control_lock(control);
    bool was_running = control->running;
    if (was_running) sh_alarm_set(&control->end, 0);
    sh_control_unlock(control);
    if (was_running) pthread_join(control->thread, NULL);
}

void sh_control_close(sh_control *control) {
    sh_alarm_close(&control->end);
    if (control->events >= 0) close(control->events);
    pthread_mutex_destroy(&control->lock);
}
