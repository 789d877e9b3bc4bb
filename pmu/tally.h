/* Between pmu/counters.c and pmu/tally.c. */
#pragma once

#include "pmu/counters.h"

/* Puts an event on the counter that it was bound to, as far from overflow as when it came off. */
void tally_load(struct counters *counters, unsigned event);

/* Books the counts, times and leaks of the loaded pass. */
void tally_end_pass(struct counters *counters, counter_set overflowed);
