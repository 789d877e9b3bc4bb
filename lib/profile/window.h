/* A run's recent lines. It hands them on in order, and holds them back at a gap that parity may yet fill. */
#pragma once

#include "lib/profile/line.h"
#include "lib/wire/parity.h"

#define WINDOW_LINES (UINT64_C(2) * PARITY_GROUP)

struct window {
    unsigned version;
    uint64_t next; /* the first line not handed on yet */
    uint64_t end;  /* past the last one known to have been sent */
    uint64_t repaired;
    struct held_line {
        uint64_t number;
        size_t size;                     /* 0 if it is empty */
        uint8_t bytes[CAPTURE_MAX_LINE]; /* as protected: a 2-byte size, and the line with its CRC */
    } lines[WINDOW_LINES];

    /* The parity that has come for one group. */
    uint64_t group_first, group_count;
    unsigned row_count;
    size_t row_size;
    uint8_t row_numbers[PARITY_ROWS];
    uint8_t rows[PARITY_ROWS][CAPTURE_MAX_LINE];
};

/* Gets each line once, in order. With NULL, `lost` lines are gone for good. */
typedef void line_taker(void *context, const struct capture_line *line, uint64_t lost);

void window_clear(struct window *window, unsigned version);
void window_add(struct window *window, const struct capture_line *line, line_taker *take, void *context);

/* Nothing more will come. */
void window_flush(struct window *window, line_taker *take, void *context);
