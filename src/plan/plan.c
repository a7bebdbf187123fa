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

void sh_stepper_refill(sh_stepper *stepper) {
    sh_plan *plan = &stepper->plan;
    sh_steps *steps = &stepper->steps;
    stepper->next = steps->count = 0;
    while (!plan->finished && steps->count + SH_STEPS_AN_ITEM <= stepper->capacity) sh_plan_emit(plan, steps);
    stepper->has_last = plan->finished && steps->count < stepper->capacity;
    if (stepper->has_last) sh_steps_wait(steps);
    stepper->refills++;
}
