#pragma once

#include "lib/base/histogram.h"
#include "sampler/private.h"

#define REGION_NAME_SIZE 64U

struct bp_region {
    struct bp_region *next;
    char name[REGION_NAME_SIZE];
    uint64_t unmatched;
    unsigned event_count;
    struct histogram costs[]; /* by event */
};
