/* Our own memory for a process. A program can use it all up, so taking some can fail. It is freed all at
 * once. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Zeroed, or NULL. */
void *heap_take(size_t size);
char *heap_copy(const char *text);

/* `memory` may be NULL. */
void heap_give(void *memory);

/* Makes a VECTOR hold at least `count` items. New ones are zeroed. False if memory is short. */
#define heap_reserve(vector, count)                                                                          \
    heap_grow((void **)&(vector)->items, &(vector)->capacity, count, sizeof(__typeof__(*(vector)->items)))
bool heap_grow(void **items, size_t *capacity, size_t count, size_t size);

void heap_clear(void);
