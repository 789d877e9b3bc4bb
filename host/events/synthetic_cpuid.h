/* What CPUID usually says on a processor, for when we have only its model number. */
#pragma once

#include "pmu/model/pmu.h"

/* Needs the vendor, its name, the family, the model and the stepping. One PMU for each kind of core. */
unsigned synthetic_pmus(struct cpu_id cpu, struct pmu pmus[MAX_CORE_TYPES]);
