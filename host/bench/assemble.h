#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Writes the size and bytes of `text`, in GNU as's Intel syntax, to `out`. Errors quote `as_typed`. */
bool assemble(FILE *out, const char *text, const char *as_typed);
