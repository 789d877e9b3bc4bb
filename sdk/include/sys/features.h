/* Tells newlib's headers which optional parts of POSIX app/libc provides. */
#pragma once

#define _POSIX_TIMERS          200809L
#define _POSIX_MONOTONIC_CLOCK 200809L
#define _POSIX_CPUTIME         200809L
#define _POSIX_THREAD_CPUTIME  200809L
#define _CLOCKS_PER_SEC_       1000000

#include_next <sys/features.h>
