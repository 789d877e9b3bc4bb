/* The names that perf gives events on every processor, other than those of caches. */
#pragma once

#include "pmu/events/encoding.h"

/* NULL past the last one. Synonyms follow the usual name. */
const char *generic_name(unsigned index);
bool generic_is_synonym(unsigned index);

struct encoding generic_encode(unsigned index, const struct pmu *pmu);
