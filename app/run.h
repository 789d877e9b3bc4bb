/* One run of a program under a session. */
#pragma once

#include "app/loader.h"
#include "arch/x86/cpu.h"
#include "include/bareperf.h"

struct run {
    struct cpu *cpu;
    struct program *program;
    struct bp_session *session; /* has its events, and was never started */
    bool ticks;                 /* it samples the clock, or must rotate its events */
    uint64_t deadline;          /* a TSC value; 0 for none */

    /* Results. */
    bool measured;    /* the program began, so there are counts, if only of a part of it */
    char ending[200]; /* empty if it succeeded */
    const char *timer;
    uint64_t foreign_nmis;
};

/* Says why if it fails. Leaves the session saved. */
enum status run_program(struct run *run);
