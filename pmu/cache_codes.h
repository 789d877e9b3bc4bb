/* What perf's cache events are on each core. */
#pragma once

#include "pmu/cache_names.h"
#include "pmu/encoding.h"

struct encoding cache_event_encode(unsigned number, const struct pmu *pmu);
