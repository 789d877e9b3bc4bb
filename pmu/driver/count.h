/* Between pmu/driver/counters.c and pmu/driver/count.c. */
#pragma once

#include "pmu/driver/counters.h"

/* Puts an event on the counter that it was bound to, as far from overflow as when it came off. */
void count_load(struct counters *counters, unsigned event);

/* Books the counts, times and leaks of the loaded pass. */
void count_end_pass(struct counters *counters, counter_set overflowed);
