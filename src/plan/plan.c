/* Drives an algorithm through its turns and items. */
#include "plan/stepper.h"
#include "plan/steps.h"

void sh_plan_start(sh_plan *plan, const sh_collective *call, const sh_algorithm *algorithm) {
    plan->call = call;
    plan->algorithm = algorithm;
    plan->chunk_bytes = plan->scratch_bytes = plan->turn = 0;
    plan->item = plan->place = plan->fan_out = 0;
    plan->finished = false;
    if (algorithm->prepare) algorithm->prepare(plan);
}

void sh_plan_next(sh_plan *plan, sh_steps *steps) {
    steps->count = 0;
    while (!plan->finished && steps->count + SH_STEPS_AN_ITEM <= SH_STEPS_CAPACITY) sh_plan_emit(plan, steps);
}

void sh_stepper_refill(sh_stepper *stepper) {
    sh_plan_next(&stepper->plan, &stepper->steps);
    stepper->next = 0;
    stepper->has_last = stepper->plan.finished && stepper->steps.count < SH_STEPS_CAPACITY;
    if (stepper->has_last) sh_steps_wait(&stepper->steps);
}
