/* Small pieces of output that the listings share. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/*
 * For text from a file or a user. Whatever is not printable ASCII becomes '?', so that it cannot steer a
 * terminal.
 */
void print_plain(FILE *out, const char *text, size_t length);

/* "0-2,4-6" */
void print_ranges(FILE *out, uint64_t set);
