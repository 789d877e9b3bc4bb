#include "pmu/claim.h"

#include "arch/x86/access.h"
#include "arch/x86/lvt.h"
#include "pmu/registers.h"

#define PROBE_BITS  UINT64_C(0xFFFF)
#define TSX_COUNTER 3U

static struct cpuid_leaf live_cpuid(const void *context, uint32_t leaf, uint32_t subleaf)
{
    (void)context;
    return cpuid_read(leaf, subleaf);
}

static void find_full_width_writes(struct claim *claim, struct pmu *pmu)
{
    uint64_t capabilities;
    claim->full_width = pmu->kind != PMU_ARCH || pmu->gp_counters.first != MSR_IA32_PMC0;
    if (!claim->full_width && pmu->has_capabilities &&
        msr_try_read(MSR_IA32_PERF_CAPABILITIES, &capabilities) && capabilities & CAPABILITY_FULL_WIDTH) {
        pmu->gp_counters.first = MSR_IA32_A_PMC0;
        claim->full_width = true;
    }
}

/* An emulator or hypervisor may accept the write and forget it. */
static bool keeps_a_value(uint32_t msr, uint64_t found)
{
    uint64_t pattern = ~found & PROBE_BITS;
    uint64_t seen;
    bool kept = msr_try_write(msr, pattern) && msr_try_read(msr, &seen) && seen == pattern;
    msr_try_write(msr, found);
    return kept;
}

/* An event code counts as a claim even while disabled, as in IA32_PERF_GLOBAL_INUSE. */
static bool has_owner(const struct claim *claim, const struct pmu *pmu, unsigned counter)
{
    if (is_fixed(counter))
        return claim->fixed_control & FIXED_CTRL_FIELD(counter - FIXED_COUNTER_BASE, FIXED_CTRL_ALL);
    if (counter == TSX_COUNTER && pmu->errata & ERRATUM_TSX_USES_PMC3)
        return true;
    return claim->selects[counter] & (PERFEVTSEL_EN | PERFEVTSEL_EVENT);
}

static void survey_counters(struct claim *claim, const struct pmu *pmu)
{
    counter_set listed = pmu_counters(pmu);
    if (pmu->fixed_mask && !msr_try_read(MSR_IA32_FIXED_CTR_CTRL, &claim->fixed_control))
        listed = pmu->gp_mask;

    for_each_bit (counter, listed) {
        uint32_t msr = counter_msr(pmu, counter);
        if (!is_fixed(counter) && !msr_try_read(select_msr(pmu, counter), &claim->selects[counter]))
            continue;
        if (!msr_try_read(msr, &claim->values[counter]))
            continue;
        bool owned = has_owner(claim, pmu, counter);
        if (!owned && !keeps_a_value(msr, claim->values[counter]))
            continue;
        claim->present |= BIT64(counter);
        claim->free.counters |= owned ? 0 : BIT64(counter);
    }
}

/* A filter is in use if it is set while someone else has a general counter that could be reading it. */
static void survey_offcore(struct claim *claim, const struct pmu *pmu)
{
    bool others_count = pmu->gp_mask & claim->present & ~claim->free.counters;
    for (unsigned i = 0; i < OFFCORE_REGISTERS; i++) {
        if (pmu->cpu.vendor != VENDOR_INTEL || !msr_try_read(MSR_OFFCORE_RSP_0 + i, &claim->offcore[i]))
            continue;
        claim->offcore_present |= (uint8_t)BIT64(i);
        if (!claim->offcore[i] || !others_count)
            claim->free.offcore |= (uint8_t)BIT64(i);
    }
}

static const char *survey(struct claim *claim, struct pmu *pmu)
{
    if (pmu->kind == PMU_NONE)
        return "CPUID lists no performance counters that bareperf knows";
    find_full_width_writes(claim, pmu);
    if (pmu->global_control && !(msr_try_read(pmu->global_control, &claim->global_control) &&
                                 msr_try_read(pmu->global_status, &claim->global_status)))
        return "the global control registers raise #GP";
    survey_counters(claim, pmu);
    if (!claim->present)
        return "no counter kept a value written to it";
    survey_offcore(claim, pmu);
    return claim->free.counters ? NULL : "firmware or a hypervisor owns every counter";
}

void claim_survey(struct claim *claim, struct pmu *pmu, const struct bp_platform *platform)
{
    bool has_apic = platform->apic_read && platform->apic_write;
    *claim = (struct claim){.has_lvtpc = has_apic};
    pmu_identify(pmu, &(struct cpuid_source){.read = live_cpuid});
    claim->problem = survey(claim, pmu);
    if (has_apic && claim->present) {
        claim->lvtpc = platform->apic_read(platform->context, APIC_LVTPC);
        claim->lvtpc_free = claim->lvtpc & LVT_MASKED || (claim->lvtpc & LVT_DELIVERY_MODE) == LVT_NMI;
    }
}

/* Walks the registers in a fixed order, and fills in the one that was asked for. */
struct finder {
    unsigned skip;
    struct bp_register *found;
};

static void offer(struct finder *finder, const char *name, int number, uint32_t address, uint64_t value,
                  bool taken)
{
    if (finder->skip-- != 0)
        return;
    *finder->found = (struct bp_register){.address = address, .value = value, .taken = taken};
    struct text text = text_over(finder->found->name, sizeof finder->found->name);
    text_add(&text, "%s", name);
    if (number >= 0)
        text_add(&text, "%u", (unsigned)number);
}

bool claim_describe(const struct claim *claim, const struct pmu *pmu, unsigned index,
                    struct bp_register *description)
{
    struct finder finder = {.skip = index, .found = description};
    bool intel = pmu->kind == PMU_ARCH;
    counter_set taken = claim->present & ~claim->free.counters;
    description->name[0] = '\0';

    for_each_bit (counter, claim->present) {
        int number = (int)(counter % FIXED_COUNTER_BASE);
        bool is_taken = taken & BIT64(counter);
        if (!is_fixed(counter))
            offer(&finder, intel ? "PERFEVTSEL" : "PERF_CTL", number, select_msr(pmu, counter),
                  claim->selects[counter], is_taken);
        offer(&finder,
              is_fixed(counter) ? "FIXED_CTR"
              : intel           ? "PMC"
                                : "PERF_CTR",
              number, counter_msr(pmu, counter), claim->values[counter], is_taken);
    }
    /* The shared controls count as taken if any field of them is. We write only our own fields. */
    if (claim->present >> FIXED_COUNTER_BASE)
        offer(&finder, "FIXED_CTR_CTRL", -1, MSR_IA32_FIXED_CTR_CTRL, claim->fixed_control,
              taken >> FIXED_COUNTER_BASE);
    if (claim->present && pmu->global_control) {
        offer(&finder, "GLOBAL_STATUS", -1, pmu->global_status, claim->global_status, taken);
        offer(&finder, "GLOBAL_CTRL", -1, pmu->global_control, claim->global_control, taken);
    }
    for_each_bit (i, claim->offcore_present)
        offer(&finder, "OFFCORE_RSP_", (int)i, MSR_OFFCORE_RSP_0 + i, claim->offcore[i],
              !(claim->free.offcore & BIT64(i)));
    if (claim->present && claim->has_lvtpc)
        offer(&finder, "LVTPC", -1, APIC_LVTPC, claim->lvtpc, !claim->lvtpc_free);
    return description->name[0];
}
