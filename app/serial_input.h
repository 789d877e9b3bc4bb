/* A program's standard input, over the serial line. host/targets/serial_input.c is the other end. */
#pragma once

#include <stddef.h>

/* Returns the size read, 0 at the end of the input, or -1 if the user interrupted. */
long serial_input_read(char *bytes, size_t capacity);
