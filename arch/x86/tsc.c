#include "arch/x86/tsc.h"

#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"
#include "arch/x86/core/hypervisor.h"
#include "arch/x86/io.h"
#include "lib/base/bits.h"
#include "lib/base/scale.h"

#define LEAF_TSC_RATIO   0x15U
#define US_PER_SECOND    1000000U
#define SHORT_STALL_US   1000U
#define LONG_STALL_US    11000U
#define STALL_STEP_US    317U
#define SHORT_ROUNDS     8U
#define MOST_LONG_ROUNDS 48U
#define AGREEMENT        1000U /* two rates agree to one part in this many */

static uint64_t hz;
static const char *source;

static uint64_t time_stall(void (*stall)(uint32_t), uint32_t microseconds)
{
    const uint64_t began = tsc_read();
    stall(microseconds);
    return tsc_read() - began;
}

/*
 * Subtracting a short stall from a long one cancels the cost of the call. An SMI or a busy host can only add
 * time, so the least rate is the best, and it is right once another agrees. The lengths differ, so that a
 * host's time slices do not make two agree.
 */
static uint64_t measured_hz(void (*stall)(uint32_t))
{
    uint64_t short_ticks = UINT64_MAX, least = UINT64_MAX;
    for (unsigned round = 0; round < SHORT_ROUNDS; round++)
        short_ticks = min_u64(short_ticks, time_stall(stall, SHORT_STALL_US));
    for (uint32_t round = 0; round < MOST_LONG_ROUNDS; round++) {
        const uint32_t microseconds = LONG_STALL_US + round * STALL_STEP_US;
        const uint64_t rate = scale(time_stall(stall, microseconds) - short_ticks, US_PER_SECOND,
                                    microseconds - SHORT_STALL_US);
        const bool agrees = max_u64(rate, least) - min_u64(rate, least) <= rate / AGREEMENT;
        least = min_u64(least, rate);
        if (agrees)
            break;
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
    while (!hz || hz > INT64_MAX / US_PER_SECOND)
        hz = measured_hz(stall);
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
