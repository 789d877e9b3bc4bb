/* Bounded text building for code that has no libc. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>

/* `chars` is always NUL-terminated. Text that does not fit is dropped. */
struct text {
    char *chars;
    size_t capacity;
    size_t length;
};

struct text text_over(char *chars, size_t capacity);

/* Appends, unless `text` is NULL. Supports %s, %.*s, %c, %u, %lu, %x, %lx and %%, with no widths or flags. */
__attribute__((format(printf, 2, 3))) void text_add(struct text *text, const char *format, ...);
void text_add_list(struct text *text, const char *format, va_list arguments);

/* Adds a message to `error`, which may be NULL, and evaluates to false: `return text_fail(error, "...");`. */
#define text_fail(error, ...)                                                                                \
    ({                                                                                                       \
        text_add(error, __VA_ARGS__);                                                                        \
        (bool)false;                                                                                         \
    })

size_t text_length(const char *string);
