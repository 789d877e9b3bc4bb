#include "arch/x86/tsc.h"

#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"
#include "arch/x86/core/hypervisor.h"
#include "arch/x86/io.h"
#include "lib/base/bits.h"
#include "lib/base/scale.h"

#define LEAF_TSC_RATIO 0x15U
#define US_PER_SECOND  1000000U
#define SHORT_STALL_US 1000U
#define LONG_STALL_US  11000U
#define STALL_ROUNDS   4U

static uint64_t hz;
static const char *source;

/* The minimum of several rounds, since an SMI or a busy host can only add time. */
static uint64_t time_stall(void (*stall)(uint32_t), uint32_t microseconds)
{
    uint64_t least = UINT64_MAX;
    for (unsigned round = 0; round < STALL_ROUNDS; round++) {
        uint64_t began = tsc_read();
        stall(microseconds);
        least = min_u64(least, tsc_read() - began);
    }
    return least;
}

static uint64_t stated_hz(void)
{
    if (hypervisor_name())
        return hypervisor_tsc_hz();
    if (cpuid_read(LEAF_VENDOR, 0).eax < LEAF_TSC_RATIO)
        return 0;
    struct cpuid_leaf ratio = cpuid_read(LEAF_TSC_RATIO, 0);
    return ratio.eax ? (uint64_t)ratio.ecx * ratio.ebx / ratio.eax : 0;
}

void tsc_calibrate(void (*stall)(uint32_t microseconds))
{
    hz = stated_hz();
    source = hz ? "from CPUID" : "measured";
    /* Subtracting a short stall from a long one cancels the cost of the call. */
    while (!hz || hz > INT64_MAX / US_PER_SECOND) {
        uint64_t ticks = time_stall(stall, LONG_STALL_US) - time_stall(stall, SHORT_STALL_US);
        hz = scale(ticks, US_PER_SECOND, LONG_STALL_US - SHORT_STALL_US);
    }
}

uint64_t tsc_hz(void)
{
    return hz;
}

const char *tsc_source(void)
{
    return source;
}

uint64_t tsc_after(uint64_t microseconds)
{
    return tsc_read() + scale(microseconds, hz, US_PER_SECOND);
}

bool tsc_passed(uint64_t deadline)
{
    return (int64_t)(tsc_read() - deadline) >= 0;
}

void tsc_delay(uint64_t microseconds)
{
    for (uint64_t deadline = tsc_after(microseconds); !tsc_passed(deadline);)
        spin_pause();
}
