/* The timer of a job: the board's if it has one whose NMI arrives, and otherwise a counter of the PMU. */
#pragma once

#include "arch/x86/timer.h"

/*
 * On the job's CPU. If the board has no timer, this sets a counter aside until the job ends. A session that
 * is scheduled afterwards has one less.
 */
void clock_reserve(struct cpu *cpu);
void clock_release(void);

/* Sets that counter aside whatever the board has. False if there is none to take. */
bool clock_reserve_counter(const struct cpu *cpu);

/* False if there is no timer. */
bool clock_open(struct timer *timer, struct cpu *cpu);

/* Whether there is a UART with no known interrupt, so that a timer must look for Ctrl-C. */
bool clock_must_poll_uart(void);
