/* Intel SDM vol. 3B, "Time-Stamp Counter Adjustment". */
#include "dxe/origin.h"

#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"
#include "arch/x86/tsc.h"
#include "boot/next_boot.h"
#include "dxe/host.h"
#include "lib/base/bits.h"
#include "lib/base/scale.h"

#define MSR_TSC_ADJUST       0x3BU
#define LEAF_MORE_FEATURES   7U
#define HAS_TSC_ADJUST       BIT64(1)
#define LONGEST_POST_SECONDS 300U

/* Whatever has been written to the TSC since reset has moved this register by as much. */
static uint64_t adjustment(void)
{
    uint64_t adjust = 0;
    const bool has_it = cpuid_read(LEAF_VENDOR, 0).eax >= LEAF_MORE_FEATURES &&
                        cpuid_read(LEAF_MORE_FEATURES, 0).ebx & HAS_TSC_ADJUST;
    return has_it && msr_try_read(MSR_TSC_ADJUST, &adjust) ? adjust : 0;
}

struct origin origin_find(uint64_t entered, const struct settings *settings)
{
    if (handover.elapsed_ns)
        return (struct origin){entered - scale(handover.elapsed_ns, tsc_hz(), NS_PER_SECOND), NULL};
    /* A TSC that has restarted has moved its epoch by all of the last boot. Each reading may be a second off.
     */
    if (settings->boot.tsc_epoch && next_boot_tsc_epoch() - settings->boot.tsc_epoch + 1 <= 2)
        return (struct origin){
            entered, "the TSC has run on over the reset, so the time before the driver is not known"};
    const uint64_t reset = adjustment();
    if ((entered - reset) / tsc_hz() >= LONGEST_POST_SECONDS)
        return (struct origin){
            entered, "the TSC stood at over five minutes, as after a warm reset, so the time before "
                     "the driver is left out"};
    return (struct origin){reset, NULL};
}
