/* Finding and checking one line of the format, for the capture's reader and for the link. */
#pragma once

#include "lib/bytes.h"
#include "lib/capture/format.h"

struct capture_line {
    unsigned version;
    bool sound; /* it is of our version and its CRC is right. Only then is the rest filled in */
    uint16_t run;
    uint64_t number;
    struct bytes records;
    uint8_t bytes[CAPTURE_MAX_LINE];
};

/* Finds the next thing in `text` that has the shape of a line. Returns where to search on, or NULL if none.
 */
const char *capture_find_line(const char *text, const char *marker, struct capture_line *line);
