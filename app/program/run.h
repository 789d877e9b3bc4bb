/* One run of a program, with a session on each CPU that takes part. */
#pragma once

#include "app/program/worker.h"

struct run {
    struct program *program;
    struct worker *workers; /* the first is on the calling CPU */
    unsigned worker_count;
    uintptr_t function; /* what they all run, once main() has set things up; 0 to measure main() itself */
    bool ticks;         /* a session samples the clock, or must rotate its events */
    uint64_t deadline;  /* a TSC value; 0 for none */

    /* Results. */
    bool measured;    /* the program began, so there are counts, if only of a part of it */
    char ending[200]; /* empty if it succeeded */
    const char *timer;
    struct disturbances disturbances; /* summed over all the runs */
    volatile unsigned arrived;        /* how many workers are ready to call `function` */
};

/* Leaves the sessions saved. */
enum status run_program(struct run *run);

/* Runs `task` for each worker in turn, on its CPU, until one fails. */
enum status run_on_each(struct run *run, enum status (*task)(struct worker *worker, void *argument),
                        void *argument);
