/* The time-stamp counter as the machine's clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Takes the frequency from CPUID if it is there, and otherwise measures it against `stall`. */
void tsc_calibrate(void (*stall)(uint32_t microseconds));

uint64_t tsc_hz(void);
const char *tsc_source(void);

/*
 * For bounded waits: `deadline = tsc_after(100)`, then poll `tsc_passed(deadline)`. Context: any, including
 * NMI.
 */
uint64_t tsc_after(uint64_t microseconds);
bool tsc_passed(uint64_t deadline);
void tsc_delay(uint64_t microseconds);
