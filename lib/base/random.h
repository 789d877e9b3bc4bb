/*
 * A linear congruential generator with Knuth's MMIX multiplier. A step takes two instructions. Its low bits
 * are weak, so only the high ones are used.
 */
#pragma once

#include <stdint.h>

static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (uint64_t)((unsigned __int128)*state * bound >> 64);
}
