/*
 * A range of memory used from both ends: a heap grows up from the bottom, and aligned blocks are taken from
 * the top.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "lib/base/bits.h"

struct arena {
    uintptr_t low, high; /* the free part. Restoring an earlier `high` frees the blocks taken since */
};

/* Takes a block from the top. NULL if it does not fit. */
static inline void *arena_take(struct arena *arena, size_t size, size_t alignment)
{
    if (size > arena->high - arena->low || align_down(arena->high - size, alignment) < arena->low)
        return NULL;
    arena->high = align_down(arena->high - size, alignment);
    return (void *)arena->high;
}

/* Like sbrk(): returns the old end of the heap, or NULL. */
static inline void *arena_grow(struct arena *arena, ptrdiff_t size)
{
    if (size > 0 && (size_t)size > arena->high - arena->low)
        return NULL;
    uintptr_t end = arena->low;
    arena->low += (uintptr_t)size;
    return (void *)end;
}
