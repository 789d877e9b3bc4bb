/* Knuth's MMIX generator: two instructions, and its high bits are all that we use. */
#pragma once

#include <stdint.h>

static inline uint64_t random_below(uint64_t *state, uint64_t bound)
{
    *state = *state * UINT64_C(6364136223846793005) + 1;
    return (uint64_t)((unsigned __int128)*state * bound >> 64);
}
