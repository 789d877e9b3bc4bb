/*
 * rand() and random() with the sequence that they have on Linux, so that a program does the same work there
 * and here: x[n] = x[n - 3] + x[n - 31], seeded by Park and Miller's generator, less its lowest bit.
 */
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>

#define WEAK      __attribute__((weak))
#define LONG_LAG  31U
#define SHORT_LAG 3U
#define WARM_UP   310U

static uint32_t history[LONG_LAG];
static unsigned oldest;
static bool seeded;

static uint32_t step(void)
{
    uint32_t value = history[oldest] +=
        history[oldest < SHORT_LAG ? oldest + LONG_LAG - SHORT_LAG : oldest - SHORT_LAG];
    oldest = oldest + 1 == LONG_LAG ? 0 : oldest + 1;
    return value >> 1;
}

static void seed_with(unsigned seed)
{
    int64_t value = seed ? (int32_t)seed : 1;
    for (unsigned i = 0; i < LONG_LAG; i++) {
        history[i] = (uint32_t)value;
        value = (value * 16807 % INT32_MAX + INT32_MAX) % INT32_MAX;
    }
    oldest = SHORT_LAG;
    seeded = true;
    for (unsigned i = 0; i < WARM_UP; i++)
        step();
}

static uint32_t next(void)
{
    if (!seeded)
        seed_with(1);
    return step();
}

WEAK void srand(unsigned seed)
{
    seed_with(seed);
}

WEAK void srandom(unsigned seed)
{
    seed_with(seed);
}

WEAK int rand(void)
{
    return (int)next();
}

WEAK long random(void)
{
    return next();
}
