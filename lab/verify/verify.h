/* Does the PMU count what it says? Both functions print their findings, and leave the machine as it was. */
#pragma once

#include "arch/x86/cpu.h"
#include "include/bareperf.h"
#include "lab/verify/benchmarks.h"
#include "lib/util/message.h"

struct rig {
    struct cpu *cpu; /* the one that is running, which has a PMU */
    struct bp_platform platform;
    struct pmu pmu;
    counter_set counters; /* those that exist, whoever owns them */
    struct benchmarks benchmarks;
};

/* Checks events, counters and interrupts against known answers. A failure names those that were wrong. */
enum status verify_known_answers(const struct rig *rig);

/* Shows what each of the `count` events of the list `events` counts in each benchmark. */
enum status verify_responses(const struct rig *rig, const char *events, unsigned count);
