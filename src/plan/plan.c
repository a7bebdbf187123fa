#include "plan/plan.h"

void sh_plan_start(sh_plan *plan, const sh_collective *call, const sh_algorithm *algorithm) {
    *plan = (sh_plan){.call = call, .algorithm = algorithm};
    if (algorithm->prepare) algorithm->prepare(plan);
}

void sh_plan_next(sh_plan *plan, sh_steps *steps) {
    steps->count = 0;
    while (!plan->finished && steps->count + SH_STEPS_AN_ITEM <= SH_STEPS_CAPACITY) {
        switch (plan->algorithm->emit(plan, steps)) {
        case SH_NEXT_ITEM: plan->item++; break;
        case SH_NEXT_TURN:
            plan->turn++;
            plan->item = 0;
            break;
        case SH_FINISHED: plan->finished = true; break;
        }
    }
}
