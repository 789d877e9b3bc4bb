/* What is substituted in a snippet before the assembler sees it. */
#pragma once

#include <stdint.h>

#include "lib/util/alloc.h"
#include "lib/util/message.h"

struct sweep {
    char variable[32]; /* "{n}"; empty if there is no sweep */
    VECTOR(uint64_t) values;
};

/* `text` is like "n=1..512", "n=0..4096+64" or "n=1..512*2". NULL gives a sweep of one point. */
enum status sweep_parse(struct sweep *sweep, const char *text);

/*
 * Expands the sweep's variable, then `|5` (a NOP of that size), then `3*|code|` (three copies). The caller
 * frees `*text`, even after a failure.
 */
enum status shorthand_expand(char **text, const char *snippet, const char *variable, uint64_t value);
