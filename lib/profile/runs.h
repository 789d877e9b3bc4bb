/* Sorting a log's lines by run, however the runs were joined, cut or interleaved. */
#pragma once

#include "lib/profile/read.h"

struct logged_run {
    uint64_t id;
    unsigned version;
    VECTOR(uint8_t) lines; /* each after its size */

    /* For telling apart runs of version 1, whose short tags repeat. */
    VECTOR(uint32_t) crcs; /* by line number; 0 for a line not seen */
    bool is_repeating;     /* the latest lines have numbers that came before */
    size_t repeats_from;   /* where those begin in `lines` */
};

/* Starts out zeroed. */
struct run_index {
    VECTOR(struct logged_run) runs; /* in the order of their first lines */
    struct log_scanner scanner;
};

void runs_add(struct run_index *index, const char *bytes, size_t size);
void runs_finish(struct run_index *index);

/* Gives `reader`, which is clear, all of one run. */
void runs_read(const struct logged_run *run, struct capture_reader *reader);

void runs_free(struct run_index *index);
