#include "lab/bench/msrs.h"

#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"
#include "lib/base/bits.h"

#define MSR_SMI_COUNT            0x34U
#define MSR_IA32_MISC_ENABLE     0x1A0U
#define CORE2_PREFETCHERS        (BIT64(9) | BIT64(19) | BIT64(37) | BIT64(39))
#define MSR_MISC_FEATURE_CONTROL 0x1A4U
#define MSR_AMD_PREFETCH_CONTROL 0xC0000108U
#define AMD_PREFETCHERS          UINT64_C(0x2F)
#define LEAF_AMD_FEATURES2       0x80000021U
#define AMD_HAS_PREFETCH_CONTROL BIT64(13)
#define MSR_AMD_DE_CFG           0xC0011029U
#define DE_CFG_LFENCE_ORDERS     BIT64(1)

bool msr_change(msr_journal *journal, uint32_t msr, uint64_t value)
{
    uint64_t before;
    if (!msr_try_read(msr, &before) || !msr_try_write(msr, value))
        return false;
    *vector_add(journal) = (struct msr_write){msr, before};
    return true;
}

void msr_undo(msr_journal *journal, size_t keep)
{
    while (journal->count > keep) {
        const struct msr_write *undo = &journal->items[--journal->count];
        msr_try_write(undo->msr, undo->value);
    }
}

/* A hypervisor may take the write and forget it. */
static bool set_bits(msr_journal *journal, uint32_t msr, uint64_t bits)
{
    uint64_t value;
    return msr_try_read(msr, &value) && msr_change(journal, msr, value | bits) && msr_try_read(msr, &value) &&
           (value & bits) == bits;
}

bool msr_disable_prefetchers(msr_journal *journal, const struct pmu *pmu)
{
    /* Intel SDM vol. 4, MSR_MISC_FEATURE_CONTROL: four on most cores, five from Golden Cove, and two on older
     * Atoms. */
    static const uint64_t intel_prefetchers[] = {0x2F, 0x3D, 0x2D, 0xF, 0x5};

    if (cpu_is_amd_like(&pmu->cpu))
        return cpuid_read(LEAF_EXTENDED, 0).eax >= LEAF_AMD_FEATURES2 &&
               cpuid_read(LEAF_AMD_FEATURES2, 0).eax & AMD_HAS_PREFETCH_CONTROL &&
               set_bits(journal, MSR_AMD_PREFETCH_CONTROL, AMD_PREFETCHERS);
    if (pmu->cpu.vendor != VENDOR_INTEL)
        return false;
    if (pmu->core == CORE_MEROM || pmu->core == CORE_PENRYN)
        return set_bits(journal, MSR_IA32_MISC_ENABLE, CORE2_PREFETCHERS);
    bool disabled = false;
    for (size_t i = 0; i < LENGTH(intel_prefetchers); i++)
        disabled |= set_bits(journal, MSR_MISC_FEATURE_CONTROL, intel_prefetchers[i]);
    return disabled;
}

void msr_make_lfence_order(msr_journal *journal, const struct pmu *pmu)
{
    if (cpu_is_amd_like(&pmu->cpu))
        set_bits(journal, MSR_AMD_DE_CFG, DE_CFG_LFENCE_ORDERS);
}

bool msr_smi_count(const struct pmu *pmu, uint64_t *count)
{
    return pmu->cpu.vendor == VENDOR_INTEL && msr_try_read(MSR_SMI_COUNT, count);
}
