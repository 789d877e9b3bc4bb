#pragma once

#include <stdint.h>

#define NS_PER_SECOND UINT64_C(1000000000)

/* value * numerator / denominator, with a 128-bit product. Saturates at UINT64_MAX. */
uint64_t scale(uint64_t value, uint64_t numerator, uint64_t denominator);
