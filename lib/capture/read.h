/* From the bytes of a serial log, however it was saved, to the profile of its last run. */
#pragma once

#include "lib/bytes.h"
#include "lib/profile.h"

/* For a reader that watches a live target. Any may be NULL. */
struct capture_listener {
    void (*text)(void *context,
                 const char *line); /* a readable line between a run's first record and its last */
    void (*output)(void *context, unsigned stream, const uint8_t *bytes, size_t size);
    void (*input)(void *context, size_t size);
    void *context;
};

/* Starts out zeroed, but for the listener. profile_clear() frees what it gathers. */
struct capture_reader {
    struct profile profile;
    struct capture_listener listener;
    unsigned runs;
    unsigned other_version; /* of a line that came after the last one we could read; else 0 */

    uint16_t run;
    uint64_t next_line;
    enum {
        IN_TEXT,
        AFTER_ESCAPE,
        IN_CONTROL_SEQUENCE
    } escape;
    bool after_return;
    size_t length;
    char line[4 * CAPTURE_MAX_LINE];
};

void capture_read(struct capture_reader *reader, const char *bytes, size_t size);

/* Takes a last line that has no line end, and sorts the symbols. */
void capture_read_finish(struct capture_reader *reader);

/* Applies one checked line's records. False if any is malformed. In lib/capture/records.c. */
bool capture_apply_records(struct capture_reader *reader, struct bytes records);
