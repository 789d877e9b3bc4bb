/* How quiet the machine really is. */
#pragma once

#include <stdio.h>

#include "pmu/model/pmu.h"

/* Reads the TSC in a loop for a second. Whatever takes the CPU away shows as a gap between two readings. */
void noise_measure(FILE *out, uint64_t tsc_hz, bool json);
