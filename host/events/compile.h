/* From the vendors' JSON to the blob of event tables. */
#pragma once

#include "pmu/events/event.h"

/*
 * `directory` is perf's pmu-events/arch/x86 (or a folder of Linux's source above it), or Intel's perfmon
 * repository. The bytes come from malloc.
 */
bool event_tables_compile(const char *directory, struct event_tables *tables, struct text *error);
