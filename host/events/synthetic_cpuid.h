/* Makes up the CPUID leaves that a processor usually has, for when we know only its model number. */
#pragma once

#include "pmu/events/event.h"

/* Needs the vendor, its name, the family, the model and the stepping. Returns how many kinds of core. */
unsigned synthetic_pmus(struct cpu_id cpu, struct pmu pmus[MAX_CORE_TYPES]);

/* If `pmus` are of a model that we do not know, gives it the kinds of core that its tables name. Returns the
 * new count. */
unsigned synthetic_pmus_from_tables(struct pmu pmus[MAX_CORE_TYPES], unsigned count,
                                    struct event_tables tables);
