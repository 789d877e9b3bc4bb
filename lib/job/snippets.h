/* The machine code of a benchmark. As a file it is a row of points: n, and then each part's size and bytes.
 */
#pragma once

#include <stdint.h>

#include "lib/base/bytes.h"

#define MAX_SWEEP_POINTS  4096U
#define MAX_SNIPPET_BYTES (1U << 24)

enum snippet_part {
    PART_BODY,
    PART_INIT,
    PART_LATE_INIT,
    PART_ONE_TIME_INIT,
    PART_COUNT,
};

struct point {
    uint64_t n;
    struct bytes parts[PART_COUNT];
};

static inline const char *part_name(enum snippet_part part)
{
    return (const char *const[]){"body", "init code", "late init code", "one-time init code"}[part];
}

static inline bool point_read(struct bytes *file, struct point *point)
{
    point->n = bytes_fixed(file, sizeof point->n);
    for (enum snippet_part part = 0; part < PART_COUNT; part++) {
        uint64_t size = bytes_fixed(file, sizeof size);
        const uint8_t *start = bytes_take(file, size);
        point->parts[part] = (struct bytes){start, start ? start + size : NULL, false};
    }
    return !file->overrun;
}

/* "90 48 01 d8", for a person at a terminal, who has no assembler. Returns the size, or -1 if it is not that.
 */
long parse_hex_code(const char *text, uint8_t *bytes);
