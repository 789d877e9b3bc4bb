/* Makes up the CPUID leaves that a processor usually has, for when we know only its model number. */
#pragma once

#include "pmu/model/pmu.h"

/* Needs the vendor, its name, the family, the model and the stepping. Returns how many kinds of core. */
unsigned synthetic_pmus(struct cpu_id cpu, struct pmu pmus[MAX_CORE_TYPES]);
