/*
 * A histogram of fixed size. Values up to 31 are exact, and above that there are 16 buckets for each power of
 * two.
 */
#pragma once

#include <stdint.h>

#define HISTOGRAM_STEPS   16U
#define HISTOGRAM_BUCKETS (61U * HISTOGRAM_STEPS)

struct histogram {
    uint64_t count, total, minimum, maximum;
    uint32_t buckets[HISTOGRAM_BUCKETS]; /* saturating */
};

void histogram_add(struct histogram *histogram, uint64_t value);

/* The range of values that a bucket can hold, clamped to the minimum and maximum. */
uint64_t histogram_low(const struct histogram *histogram, unsigned bucket);
uint64_t histogram_high(const struct histogram *histogram, unsigned bucket);

/* The nearest-rank percentile, as the middle of its bucket. */
uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent);
