/* Random intervals, so that sampling cannot fall into step with a loop or a periodic task. */
#pragma once

#include "lib/base/random.h"

static inline uint64_t jitter_shortest(uint64_t mean)
{
    return mean - mean / 2;
}

/*
 * Uniform from half of `mean` to one and a half times it. That range is one whole period wide, so a loop
 * whose length divides the period is hit at a uniformly random place every time. A narrower range would not
 * do that.
 */
static inline uint64_t jitter(uint64_t *random, uint64_t mean)
{
    return jitter_shortest(mean) + random_below(random, mean);
}
