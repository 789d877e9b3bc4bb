/* What perf's cache events are on each core. */
#pragma once

#include "pmu/events/cache_names.h"
#include "pmu/events/encoding.h"

struct encoding cache_event_encode(unsigned number, const struct pmu *pmu);
