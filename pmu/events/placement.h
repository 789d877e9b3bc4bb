/* Whether a set of events can count at the same time, and where. */
#pragma once

#include "pmu/events/schedule.h"

enum placement {
    PLACED,
    SHORT_OF_COUNTERS,
    SHORT_OF_REGISTERS, /* those that hold `config1` */
};

/* Finds a placement whenever there is one, and fills in `pass`. Leaves it alone otherwise. */
enum placement place_events(struct pass *pass, event_set events, const struct event_list *list,
                            struct resources available);
