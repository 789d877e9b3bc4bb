/* Which PMU registers are free, whether those work, and the values that we found in them. */
#pragma once

#include "include/bareperf.h"
#include "pmu/events/extra_registers.h"
#include "pmu/events/schedule.h"

struct claim {
    const char *problem; /* why nothing can be counted; NULL if all is well */
    counter_set present; /* the counters that could be read */
    struct resources free;
    /*
     * Xen masks the real LVTPC when it switches away from a guest, and opens it again only if a counter is
     * enabled. So on Intel this counter stays enabled, with no ring bit, while ours are stopped. A session
     * that samples puts no event on it. Empty except under Xen.
     */
    counter_set keep_alive;
    uint8_t offcore_present;
    bool full_width; /* general counters take more than 32 bits */
    bool is_guest;   /* of a hypervisor, which offers only part of the PMU; not of an emulator */
    bool has_lvtpc;
    bool lvtpc_free;       /* masked, or an NMI that we can share */
    bool lvtpc_stays_open; /* a PMI does not mask it */

    /* As found. */
    uint64_t selects[FIXED_COUNTER_BASE];
    uint64_t values[MAX_COUNTERS];
    uint64_t offcore[OFFCORE_REGISTERS];
    uint64_t fixed_control, global_control, global_status;
    uint32_t lvtpc;
};

/* Identifies this CPU's PMU and surveys its registers. Leaves them all as they were. */
void claim_survey(struct claim *claim, struct pmu *pmu, const struct bp_platform *platform);

/* Tries the event's registers. If this machine cannot count it, marks it as unsupported, with the reason. */
void claim_try_event(const struct claim *claim, const struct pmu *pmu, struct event *event);

/* For bp_register(). */
bool claim_describe(const struct claim *claim, const struct pmu *pmu, unsigned index,
                    struct bp_register *description);

static inline bool is_fixed(unsigned counter)
{
    return counter >= FIXED_COUNTER_BASE;
}

static inline uint32_t select_msr(const struct pmu *pmu, unsigned counter)
{
    return pmu->selects.first + counter * pmu->selects.stride;
}

static inline uint32_t counter_msr(const struct pmu *pmu, unsigned counter)
{
    const struct msr_bank *bank = is_fixed(counter) ? &pmu->fixed_counters : &pmu->gp_counters;
    return bank->first + counter % FIXED_COUNTER_BASE * bank->stride;
}
