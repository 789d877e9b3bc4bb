/* One stretch of memory used from both ends: a heap grows up, and aligned blocks are stacked down from the
 * top. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "lib/base/bits.h"

struct arena {
    uintptr_t low, high; /* the free part. Setting `high` back frees the blocks taken since */
};

/* NULL if it does not fit. */
static inline void *arena_take(struct arena *arena, size_t size, size_t alignment)
{
    if (size > arena->high - arena->low || align_down(arena->high - size, alignment) < arena->low)
        return NULL;
    arena->high = align_down(arena->high - size, alignment);
    return (void *)arena->high;
}

/* As sbrk(): the old end of the heap, or NULL. */
static inline void *arena_grow(struct arena *arena, ptrdiff_t size)
{
    if (size > 0 && (size_t)size > arena->high - arena->low)
        return NULL;
    uintptr_t end = arena->low;
    arena->low += (uintptr_t)size;
    return (void *)end;
}
