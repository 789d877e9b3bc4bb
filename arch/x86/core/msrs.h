/* The MSRs that two files use. The PMU's own are in pmu/model/registers.h. */
#pragma once

/* Both vendors, if CPUID has POWER_ECX_APERF_MPERF. */
#define MSR_IA32_MPERF 0xE7U
#define MSR_IA32_APERF 0xE8U
