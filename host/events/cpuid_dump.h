/* The PMUs of a machine, from what `cpuid -r` printed there. */
#pragma once

#include "lib/base/text.h"
#include "pmu/model/pmu.h"

/* One for each kind of core, in the order in which they first appear. Returns how many, or 0 on an error. */
unsigned cpuid_dump_pmus(const char *path, struct pmu pmus[MAX_CORE_TYPES], struct text *error);
