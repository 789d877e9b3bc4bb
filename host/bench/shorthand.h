/* What is substituted in a snippet before the assembler sees it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "lib/util/alloc.h"

struct sweep {
    char variable[32]; /* "{n}"; empty if there is no sweep */
    VECTOR(uint64_t) values;
};

/* "n=1..512", "n=0..4096+64" or "n=1..512*2". NULL gives one point. Complains if it is none of those. */
bool sweep_parse(struct sweep *sweep, const char *text);

/* The sweep's variable, then `|5` (a NOP of that size), then `3*|code|`. From malloc; NULL after complaining.
 */
char *shorthand_expand(const char *snippet, const char *variable, uint64_t value);
