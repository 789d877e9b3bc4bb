/* Intel SDM vol. 3B, "Architectural Performance Monitoring"; AMD APM vol. 2, "Performance Monitoring
 * Counters". */
#pragma once

#include "lib/bits.h"

#define MSR_IA32_PMC0   0xC1U /* a write takes 32 bits and sign-extends them */
#define MSR_IA32_A_PMC0 0x4C1U

#define MSR_IA32_PERFEVTSEL0 0x186U
#define PERFEVTSEL_EVENT     UINT64_C(0xFF)
#define PERFEVTSEL_USR       BIT64(16)
#define PERFEVTSEL_OS        BIT64(17)
#define PERFEVTSEL_INT       BIT64(20)
#define PERFEVTSEL_EN        BIT64(22)

#define MSR_OFFCORE_RSP_0 0x1A6U
#define MSR_OFFCORE_RSP_1 0x1A7U

#define MSR_IA32_DEBUGCTL      0x1D9U
#define DEBUGCTL_FREEZE_ON_PMI BIT64(12)
#define DEBUGCTL_FREEZE_IN_SMM BIT64(14)

#define MSR_IA32_FIXED_CTR0 0x309U

#define MSR_IA32_PERF_CAPABILITIES 0x345U
#define CAPABILITY_FULL_WIDTH      BIT64(13)

/* Four bits a counter, with the rings in the opposite order to a select register's. */
#define MSR_IA32_FIXED_CTR_CTRL 0x38DU
#define FIXED_CTRL_BITS         4U
#define FIXED_CTRL_OS           BIT64(0)
#define FIXED_CTRL_USR          BIT64(1)
#define FIXED_CTRL_PMI          BIT64(3)

#define MSR_IA32_PERF_GLOBAL_STATUS 0x38EU
#define STATUS_LBR_FROZEN           BIT64(58)
#define STATUS_COUNTERS_FROZEN      BIT64(59)
#define STATUS_CONDITION_CHANGED    BIT64(63)

#define MSR_IA32_PERF_GLOBAL_CTRL     0x38FU
#define MSR_IA32_PERF_GLOBAL_OVF_CTRL 0x390U

#define RDPMC_FIXED 0x40000000U

#define AMD_MERGE_EVENT UINT64_C(0x0F000000FF)
