/* What `list`, `encode` and `info` can answer from no more than a description of the PMU. */
#pragma once

#include "lib/job/settings.h"
#include "pmu/events/event.h"

/* `pmus` has one for each kind of core. */
enum status describe_events(const struct settings *settings, const struct pmu *pmus, unsigned count,
                            struct event_tables tables);

/*
 * Around what `info` has to add on kind of core number `index`. In JSON the first kind is the object itself,
 * which the caller closes, so that most readers need not know of hybrids.
 */
void describe_core_begin(const struct pmu *pmu, unsigned index, bool json);
void describe_core_end(unsigned index, unsigned count, bool json);
