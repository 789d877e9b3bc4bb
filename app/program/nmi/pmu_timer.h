/* A general counter of cycles as a timer, for a board that has no other. Sessions see it as someone else's.
 */
#pragma once

#include "arch/x86/timer.h"
#include "sampler/session.h"

extern const struct timer_device pmu_timer;

/* Takes a counter of this CPU. `survey` is a session whose one event is cycles. False if none can be had. */
bool pmu_timer_claim(const struct bp_session *survey, const struct cpu *cpu);
bool pmu_timer_is_claimed(void);

/* On the same CPU. Puts the registers back, if they were claimed. */
void pmu_timer_release(void);
