/* The MSRs that some of Intel's events need beside their select register. */
#pragma once

#include "pmu/events/event.h"

#define OFFCORE_REGISTERS 2U

bool extra_register_exists(const struct pmu *pmu, uint32_t msr);

/* The 0xUUEE code that counts through MSR_OFFCORE_RSP_0 + index; 0 if the core has no such register. */
uint16_t offcore_code(const struct pmu *pmu, unsigned index);

/* Sets `extra_msr` and `offcore`, or `refusal` if the event's `config1` cannot be programmed. */
void extra_register_choose(struct event *event, const struct pmu *pmu);
