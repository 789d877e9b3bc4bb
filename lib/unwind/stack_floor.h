/*
 * While a hooked call is open, no frame above it can return. So the return addresses up there stay as they
 * are, and a sampler that has copied them once need not look at them again.
 */
#pragma once

#include <stdint.h>

/* Both are UINTPTR_MAX while no call is open. */
struct stack_floor {
    volatile uintptr_t now;     /* where the innermost open call's return address is */
    volatile uintptr_t highest; /* that it has been since the last sample */
};

/* Returns what to give stack_floor_raise() when the call returns. */
static inline uintptr_t stack_floor_lower(struct stack_floor *floor, uintptr_t return_slot)
{
    const uintptr_t outer = floor->now;
    floor->now = return_slot;
    return outer;
}

static inline void stack_floor_raise(struct stack_floor *floor, uintptr_t outer)
{
    floor->now = outer;
    if (outer > floor->highest)
        floor->highest = outer;
}

/* Context: NMI. From this address up, the callers are those that the last sample had. */
static inline uintptr_t stack_floor_sample(struct stack_floor *floor)
{
    const uintptr_t now = floor->now, highest = floor->highest;
    floor->highest = now;
    return now > highest ? now : highest;
}
