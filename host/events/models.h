/* The PMUs of a processor that the user names, with no machine to ask. */
#pragma once

#include "lib/base/text.h"
#include "pmu/model/pmu.h"

/*
 * `model` is as perf names it, GenuineIntel-6-55-4 with the stepping optional, or a name such as zen4, in any
 * letter case. Gives one PMU for each kind of core, P-cores first. Returns how many, or 0 on an error.
 */
unsigned model_pmus(const char *model, struct pmu pmus[MAX_CORE_TYPES], struct text *error);

/* The names that it takes, from 0 on; NULL after the last. */
const char *model_name(size_t index);
