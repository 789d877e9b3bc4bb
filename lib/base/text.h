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

/* Appends. Supports %s, %.*s, %c, %u, %lu, %x, %lx and %%, with no widths or flags. */
__attribute__((format(printf, 2, 3))) void text_add(struct text *text, const char *format, ...);
void text_add_list(struct text *text, const char *format, va_list arguments);

/* Adds a message to `error`, which may be NULL, and returns false: `return text_fail(error, "...");`. */
__attribute__((format(printf, 2, 3))) bool text_fail(struct text *error, const char *format, ...);

size_t text_length(const char *string);
