/* The program's memory, by its addresses. We follow its page tables ourselves, so a wild pointer cannot
 * fault. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Where we can reach `address`. `*size` is cut at the end of its page. NULL if the program may not do that.
 */
void *user_span(uintptr_t address, size_t *size, bool writes);

/* These return 0 or -EFAULT. */
long user_read(void *to, uintptr_t from, size_t size);
long user_write(uintptr_t to, const void *from, size_t size);

/* The same for an argument that may be null, which is then left alone. */
long user_write_optional(uintptr_t to, const void *from, size_t size);

/* Returns 0, -EFAULT, or -ENAMETOOLONG with the text cut short. */
long user_read_text(char *to, uintptr_t from, size_t capacity);
