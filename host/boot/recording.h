/* The samples taken from outside. They wait for the driver's capture, whose images and frames come first. */
#pragma once

#include "lib/unwind/unwind.h"

struct recorded_stack {
    uint64_t time_ns;
    size_t first, depth; /* in `frames` */
    bool is_cut;
};

/* Starts out zeroed but for the period. */
struct recording {
    uint64_t period_ns;
    struct image_map map;
    struct unwinder unwinder;
    VECTOR(struct recorded_stack) samples;
    VECTOR(struct stack_frame) frames;
};

/* Unwinds `snapshot`, and keeps the stack as the sample of the time up to `until_ns`. */
void recording_add(struct recording *recording, const struct snapshot *snapshot, uint64_t until_ns);

/* Drops the time after `end_ns`, but never the first sample. */
void recording_cut(struct recording *recording, uint64_t end_ns);

void recording_free(struct recording *recording);
