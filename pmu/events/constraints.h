/* Which counters count an event correctly. On the wrong one it counts something else, with no fault. */
#pragma once

#include "pmu/events/event.h"

/*
 * Given `config` and `config1`, sets `counters`, `paired` and the extra register, or else says why the event
 * cannot be counted. `limit` is what the event's name allows, or 0.
 */
void event_constrain(struct event *event, counter_set limit, const struct pmu *pmu);
