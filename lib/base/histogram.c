#include "lib/base/histogram.h"

#include "lib/base/bits.h"

#define STEP_BITS 4U

static unsigned shift_of(unsigned bucket)
{
    return bucket < HISTOGRAM_STEPS ? 0 : bucket / HISTOGRAM_STEPS - 1;
}

static uint64_t first_value(unsigned bucket)
{
    return (uint64_t)(bucket - shift_of(bucket) * HISTOGRAM_STEPS) << shift_of(bucket);
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
    unsigned shift = 63 - (unsigned)__builtin_clzll(value | HISTOGRAM_STEPS) - STEP_BITS;
    uint32_t *bucket = &histogram->buckets[(uint64_t)shift * HISTOGRAM_STEPS + (value >> shift)];
    *bucket += *bucket != UINT32_MAX;
    histogram->minimum = histogram->count++ ? min_u64(histogram->minimum, value) : value;
    histogram->total += value;
    histogram->maximum = max_u64(histogram->maximum, value);
}

uint64_t histogram_low(const struct histogram *histogram, unsigned bucket)
{
    return max_u64(first_value(bucket), histogram->minimum);
}

uint64_t histogram_high(const struct histogram *histogram, unsigned bucket)
{
    return min_u64(first_value(bucket) + low_bits(shift_of(bucket)), histogram->maximum);
}

uint64_t histogram_percentile(const struct histogram *histogram, unsigned percent)
{
    uint64_t rank = (histogram->count * percent + 99) / 100;
    uint64_t seen = 0;
    for (unsigned bucket = 0; rank && bucket < HISTOGRAM_BUCKETS; bucket++) {
        seen += histogram->buckets[bucket];
        if (seen >= rank) {
            uint64_t low = histogram_low(histogram, bucket);
            return low + (histogram_high(histogram, bucket) - low) / 2;
        }
    }
    return histogram->maximum;
}
