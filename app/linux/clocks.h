/* The program's time, in nanoseconds. Deadlines are on CLOCK_MONOTONIC, which reads the same at every start.
 */
#pragma once

#include "app/linux/process.h"

#define NS_A_MICROSECOND 1000U /* the unit of a struct timeval's fraction, as 1 is of a struct timespec's */

void clocks_open(void);

void clock_start(void);

/* Sets the run's elapsed time. Every CPU calls it, and the first call counts. */
void clock_stop(void);

void clock_hold(bool held);

uint64_t clock_now(void);
int64_t clock_date(void);

/* Raises SIGALRM if that is due. Returns when it next is. */
uint64_t clock_serve_alarm(void);

/* These return 0 or an error. A time that is too long becomes NEVER. */
long clock_read_time(uint64_t *ns, uintptr_t from, uint64_t unit);
long clock_write_time(uintptr_t to, uint64_t ns, uint64_t unit);

/* For a call that may wait: the deadline that its first try set, or else the one `ns` from now. */
uint64_t clock_deadline_in(uint64_t ns);
uint64_t clock_deadline_at_date(uint64_t ns);

static inline uint64_t clock_time_left(uint64_t deadline)
{
    return deadline - min_u64(deadline, clock_now());
}

static inline uint64_t clock_time_since(uint64_t time)
{
    const uint64_t now = clock_now();
    return now - min_u64(time, now);
}
