/* The MSRs that some of Intel's events need beside their select register. */
#pragma once

#include "pmu/events/event.h"

#define OFFCORE_REGISTERS 2U

bool extra_register_exists(const struct pmu *pmu, uint32_t msr);

/* The event and unit mask that count through MSR_OFFCORE_RSP_0 + index; 0 if the core has no such register.
 */
uint16_t offcore_code(const struct pmu *pmu, unsigned index);

/* Sets `extra_msr` and `offcore`. Returns NULL, or the reason to refuse the event's `config1`. */
const char *extra_register_choose(struct event *event, const struct pmu *pmu);
