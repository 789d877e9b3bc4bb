/* nanoBench's arithmetic. */
#pragma once

#include <stddef.h>

#include "lib/job/settings.h"

#define HISTOGRAM_BINS 12U

/* The cost of one copy of the body. */
struct result {
    double value;
    double low, high; /* the bounds that the two series allow */

    /* Of the longer series' runs, each less the shorter series' aggregate. */
    double minimum, median, maximum;
    uint32_t bins[HISTOGRAM_BINS]; /* of equal width, from the minimum to the maximum */
};

void sort_values(uint64_t *values, size_t count);

/* Sorts both series. */
struct result summarize_series(const struct bench_settings *settings, uint64_t *shorter, uint64_t *longer);
