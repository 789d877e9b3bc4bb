/* Everything that can interrupt a running program: the PMU, the timer, the user, and its own faults. */
#pragma once

#include "app/fault.h"
#include "app/gate.h"
#include "arch/x86/timer.h"

enum stop_reason {
    STOP_NONE,
    STOP_FAULT,
    STOP_INTERRUPTED,
    STOP_TIMED_OUT,
};

struct watch {
    struct cpu *cpu;
    struct gate gate;
    struct timer timer;
    bool ticks;        /* the session gets the timer's */
    uint64_t deadline; /* a TSC value; 0 for none */

    volatile bool in_program;
    volatile bool listening;
    volatile enum stop_reason stop;
    struct fault fault; /* for the other reasons to stop, only RIP */
    uint64_t foreign_nmis;
};

/* Takes the CPU's NMIs and faults. Set the fields above `in_program` first, but for the timer. */
enum status watch_begin(struct watch *watch);
void watch_end(struct watch *watch);

/* Whether Ctrl-C on the serial line stops the program. Off while the line carries its input. */
void watch_listen(struct watch *watch, bool listening);
