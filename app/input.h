/* Input from the host or the user. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* The next byte from the UART or the firmware's console. It waits for as long as that takes. */
uint8_t input_next_byte(void);

/* A program's standard input. Returns the size read, 0 at its end, or -1 if the user interrupted. */
long input_read(char *bytes, size_t capacity);

/* Leaves the end of the last read for the next reader. What has crossed a serial line cannot go back. */
void input_unread(size_t size);
