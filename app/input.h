/* Input from the host or the user. */
#pragma once

#include <stddef.h>

/* A program's standard input. Returns the size read, 0 at its end, or -1 if the user interrupted. */
long input_read(char *bytes, size_t capacity);
