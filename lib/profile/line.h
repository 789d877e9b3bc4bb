/* Finding and checking one line of the format, for the capture's reader and for the link. */
#pragma once

#include "lib/base/bytes.h"
#include "lib/wire/format.h"

struct capture_line {
    unsigned version;
    bool sound; /* we know its version, and its CRC is right. Only then is the rest filled in */
    uint64_t run;
    uint64_t number;
    struct bytes records;
    size_t size; /* with the CRC */
    uint8_t bytes[CAPTURE_MAX_LINE];
};

static inline bool capture_version_is_known(unsigned version)
{
    return version >= 1 && version <= CAPTURE_VERSION;
}

/* From `version`, `bytes` and `size`: checks the CRC, and fills in the rest. */
bool capture_check_line(struct capture_line *line);

static inline bool capture_line_is_parity(const struct capture_line *line)
{
    return bytes_left(&line->records) && *line->records.next == RECORD_PARITY;
}

/* Finds the next capture line in `text`, sound or not. Returns where to search on, or NULL if none. */
const char *capture_find_line(const char *text, const char *marker, struct capture_line *line);
