/* Measuring the leak: what our own code adds to each count. */
#pragma once

#include "sampler/private.h"

/* Stops the compiler from specializing a function, which it could not do for one in another file. */
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline, used))
#endif

/* Both are for the pass that is loaded, and leave the counters stopped. `own` may be NULL. */
void calibrate_windows(struct bp_session *session, const struct own_window *own);

/* False if it caused an overflow whose NMI did not come. */
bool calibrate_nmis(struct bp_session *session);

/* In tick.c: bp_tick() with other work. */
uint64_t tick_with(struct bp_session *session, uintptr_t ip, uintptr_t sp, uintptr_t fp,
                   void (*work)(struct bp_session *, void *));
