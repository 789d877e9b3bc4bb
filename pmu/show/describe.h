/* What `list`, `encode` and `info` print from a description of the PMU alone, with no hardware. */
#pragma once

#include "lib/job/settings.h"
#include "pmu/events/event.h"

/* `pmus` has one for each kind of core. */
enum status describe_events(const struct settings *settings, const struct pmu *pmus, unsigned count,
                            struct event_tables tables);

/*
 * Print the PMU of kind of core number `index`; `info` adds its own lines between the two calls. In JSON the
 * first kind is the top-level object, which the caller closes, and the others go into its "other_cores". So
 * most readers need not know of hybrids.
 */
void describe_core_begin(const struct pmu *pmu, unsigned index, bool json);
void describe_core_end(unsigned index, unsigned count, bool json);
