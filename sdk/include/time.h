/* What newlib's lacks. */
#pragma once

#include_next <time.h>

#define TIME_UTC 1
int timespec_get(struct timespec *now, int base);

#ifndef CLOCK_MONOTONIC_RAW
#define CLOCK_MONOTONIC_RAW CLOCK_MONOTONIC
#endif
