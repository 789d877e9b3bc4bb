/* The samples taken from outside. They wait for the driver's capture, whose images and frames come first. */
#pragma once

#include "lib/unwind/causes.h"

struct recorded_stack {
    uint64_t time_ns;
    size_t first, depth; /* in `frames` */
    bool is_cut;
    uint16_t cause;
};

/* Starts out zeroed but for the period. */
struct recording {
    uint64_t period_ns;
    struct image_map map;
    struct unwinder unwinder;
    struct cause_finder causes;
    VECTOR(struct recorded_stack) samples;
    VECTOR(struct stack_frame) frames;
};

/* Keeps the unwinder's stack as the sample of the time up to `until_ns`. */
void recording_add(struct recording *recording, uint16_t cause, uint64_t until_ns);

/* Drops the time after `end_ns`, but never the first sample. */
void recording_cut(struct recording *recording, uint64_t end_ns);

void recording_free(struct recording *recording);
