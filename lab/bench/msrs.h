/* Model-specific registers that a benchmark changes for a while. */
#pragma once

#include "lib/job/nanobench_files.h"
#include "pmu/model/pmu.h"

/* The values to put back. */
typedef VECTOR(struct msr_write) msr_changes;

/* False if the processor refuses it. */
bool msr_change(msr_changes *changes, uint32_t msr, uint64_t value);

/* Undoes all changes but the first `keep`, the last one first. */
void msr_undo(msr_changes *changes, size_t keep);

/* False unless the processor has such a control, and it reads back as set. */
bool msr_disable_prefetchers(msr_changes *changes, const struct pmu *pmu);

/* On AMD, LFENCE orders instructions only when told to. */
void msr_make_lfence_order(msr_changes *changes, const struct pmu *pmu);
