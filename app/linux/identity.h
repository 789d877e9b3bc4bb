/* Who and where the process is, and what it may have. */
#pragma once

#include <stddef.h>

#define CLOCK_TICKS_HZ 100U

void identity_open(void);

/* The same bytes in every run with the same seed. */
void identity_random_bytes(void *to, size_t size);
