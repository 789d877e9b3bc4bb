/*
 * Adding frames, samples, symbols and spans to a profile, whichever record they came in. A line with a good
 * CRC may still be hostile, so each call checks its arguments, and returns false if they cannot be right.
 */
#pragma once

#include "lib/profile/read.h"

/* The event with this index; NULL if there can be none. */
struct profile_event *profile_add_event(struct profile *profile, uint64_t index);

bool profile_add_frame(struct profile *profile, uint64_t frame, uint64_t caller, uint64_t address,
                       bool inferred);

/* Where the samples of one event on one CPU go. */
struct sample_source {
    struct profile_event *event; /* NULL if the event's index or the CPU is out of range */
    struct profile_event *part;  /* NULL unless the run was on several CPUs */
    uint16_t index, cpu;
};

struct sample_source profile_sample_source(struct profile *profile, uint64_t event, uint64_t cpu);

struct read_sample {
    uint64_t time_ns, weight, frame;
    bool is_wall_time;
    const struct sample_details *details; /* NULL if it has none */
};

bool profile_add_sample(struct capture_reader *reader, const struct sample_source *source,
                        const struct read_sample *sample);

/* These two copy the string. */
void profile_add_symbol(struct profile *profile, uint64_t address, uint64_t size, const char *name);
bool profile_add_span(struct profile *profile, struct span span, const char *label);
