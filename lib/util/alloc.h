/* Allocation that never returns NULL: running out of memory ends the program with a message. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

/* The memory is zeroed. */
__attribute__((returns_nonnull)) void *allocate(size_t count, size_t size);

/* Grows an array of `*capacity` items to hold at least `count`, and returns it. New items are zeroed. */
__attribute__((returns_nonnull)) void *reserve(void *items, size_t *capacity, size_t count, size_t size);

__attribute__((format(printf, 1, 2), returns_nonnull)) char *format_string(const char *format, ...);
__attribute__((format(printf, 1, 0), returns_nonnull)) char *format_string_list(const char *format,
                                                                                va_list arguments);

#define VECTOR(type)                                                                                         \
    struct {                                                                                                 \
        type *items;                                                                                         \
        size_t count, capacity;                                                                              \
    }

/* Appends a zeroed item, and returns its address. */
#define vector_add(vector)                                                                                   \
    ((vector)->items = reserve((vector)->items, &(vector)->capacity, (vector)->count + 1,                    \
                               sizeof(__typeof__(*(vector)->items))),                                        \
     &(vector)->items[(vector)->count++])
