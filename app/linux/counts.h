/* Each CPU has one session. What that counts goes to the thread that was on the CPU. */
#pragma once

#include <stdint.h>

/* Stops the counters, and gives the calling thread what they have counted since the last time. */
void counts_settle(void);

/* The system call of include/bareperf_marks.h. */
long counts_mark(uint32_t kind, uintptr_t name);
