/* The one loop that takes a plan's steps. What a step means is up to an executor: real buffers and messages, coded
 * values, virtual time, or the symbols of a proof. */
#ifndef SH_PLAN_STEPPER_H
#define SH_PLAN_STEPPER_H

#include "plan/plan.h"

/* Each takes a step, or returns false where that must wait or has failed; it is then offered again. Those that the
 * executor's plans never have may be null. A plan's last step is always a wait. */
typedef bool sh_take_step(void *context, const sh_step *step);

typedef struct sh_executor {
    sh_take_step *send, *receive, *wait, *copy, *reduce, *reserve, *publish, *await, *retire;
} sh_executor;

typedef struct sh_stepper {
    sh_plan plan;
    size_t next;
    unsigned refills;
    bool has_last;    /* `steps` ends with the closing wait */
    uint8_t capacity; /* of `steps` */
    sh_steps steps;
} sh_stepper;

static inline void sh_stepper_start(sh_stepper *stepper, const sh_collective *call, const sh_algorithm *algorithm) {
    sh_plan_start(&stepper->plan, call, algorithm);
    stepper->next = stepper->steps.count = 0;
    stepper->refills = 0;
    stepper->has_last = false;
    stepper->capacity = SH_STEPS_CAPACITY;
}

/* A small stepper holds one item's steps at a time, and needs only this much memory: a replay has one for each rank. */
#define SH_SMALL_STEPPER_BYTES offsetof(sh_stepper, steps.step[SH_STEPS_AN_ITEM])

static inline void sh_stepper_start_small(sh_stepper *stepper, const sh_collective *call,
                                          const sh_algorithm *algorithm) {
    sh_stepper_start(stepper, call, algorithm);
    stepper->capacity = SH_STEPS_AN_ITEM;
}

/* Goes back to the first step, where it still has them all, and says whether it has. It does not look at the call
 * again. */
static inline bool sh_stepper_rewind(sh_stepper *stepper) {
    stepper->next = 0;
    return stepper->has_last && stepper->refills == 1;
}

/* The step that it has stopped at, or null. */
static inline const sh_step *sh_stepper_pending(const sh_stepper *stepper) {
    return stepper->next < stepper->steps.count ? &stepper->steps.step[stepper->next] : NULL;
}

/* Replaces the steps, all of which have been taken, with the next ones. */
void sh_stepper_refill(sh_stepper *stepper);

SH_INLINE bool sh_executor_take(const sh_executor *executor, void *context, const sh_step *step) {
    /* NOLINTBEGIN(clang-analyzer-core.CallAndMessage): a plan has no step for which its executor has a null */
    switch (step->action) {
    case SH_STEP_SEND: return executor->send(context, step);
    case SH_STEP_RECEIVE: return executor->receive(context, step);
    case SH_STEP_WAIT: return executor->wait(context, step);
    case SH_STEP_COPY: return executor->copy(context, step);
    case SH_STEP_REDUCE: return executor->reduce(context, step);
    case SH_STEP_RESERVE: return executor->reserve(context, step);
    case SH_STEP_PUBLISH: return executor->publish(context, step);
    case SH_STEP_AWAIT: return executor->await(context, step);
    case SH_STEP_RETIRE: return executor->retire(context, step);
    }
    /* NOLINTEND(clang-analyzer-core.CallAndMessage) */
    __builtin_unreachable();
}

typedef enum sh_stepper_state { SH_STEPPER_FINISHED, SH_STEPPER_BLOCKED, SH_STEPPER_PAUSED } sh_stepper_state;

/* Takes one step, and pauses. */
SH_INLINE sh_stepper_state sh_stepper_step(sh_stepper *stepper, const sh_executor *executor, void *context) {
    if (stepper->next == stepper->steps.count) {
        if (stepper->has_last) return SH_STEPPER_FINISHED;
        sh_stepper_refill(stepper);
    }
    if (!sh_executor_take(executor, context, &stepper->steps.step[stepper->next])) return SH_STEPPER_BLOCKED;
    stepper->next++;
    return SH_STEPPER_PAUSED;
}

/* Takes steps until one must wait, or it has taken `most_bytes` worth and pauses. Sets `moved` if it took any. It is in
 * line so that a constant executor costs no indirect call. */
SH_INLINE sh_stepper_state sh_stepper_run(sh_stepper *stepper, const sh_executor *executor, void *context,
                                          size_t most_bytes, bool *moved) {
    for (size_t bytes = 0;; stepper->next++, *moved = true) {
        if (stepper->next == stepper->steps.count) {
            if (stepper->has_last) return SH_STEPPER_FINISHED;
            sh_stepper_refill(stepper);
        }
        if (bytes >= most_bytes) return SH_STEPPER_PAUSED;
        const sh_step *step = &stepper->steps.step[stepper->next];
        if (!sh_executor_take(executor, context, step)) return SH_STEPPER_BLOCKED;
        bytes += step->bytes;
    }
}

#endif
