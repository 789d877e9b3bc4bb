/* From the bytes of a serial log, however it was saved, to the profile of its last run. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/profile/window.h"

/* Any may be NULL. */
struct capture_listener {
    /* A readable line between a run's first record and its last. */
    void (*text)(void *context, const char *line);
    void (*output)(void *context, unsigned stream, const uint8_t *bytes, size_t size);
    void (*input)(void *context, size_t size);
    void *context;
    void (*sample)(void *context, unsigned event, uint64_t cpu, uint64_t time_ns, uint32_t frame,
                   uint64_t weight);
    /* `details` is NULL if it has none, and lasts only for the call. */
    void (*sampled)(void *context, const struct sample_record *sample, const struct sample_details *details);
    void (*run_ended)(void *context, unsigned number, const struct profile *profile, bool is_kept);
};

/* The caller sets the first group of fields, and zeroes the rest. capture_read_clear() frees what it gathers.
 */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): grouped by who sets what */
struct capture_reader {
    struct capture_listener listener;
    unsigned wanted_run;        /* from 1; 0 for the last */
    uint64_t from_ns, until_ns; /* of the samples to keep; both 0 for all */
    bool is_writers_own;        /* the lines come straight from their writer, so none needs repair */

    struct profile profile;
    unsigned runs;
    unsigned other_version; /* of a line that came after the last one we could read; else 0 */

    uint16_t run;
    uint64_t next_line;
    struct window *window;
    bool may_restart; /* a line 0 has come again: a repeat, or a new run with the same tag */
    struct capture_line first_line;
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

/* Takes a last line that has no line end, gives up on the missing ones, and sorts the symbols. */
void capture_read_finish(struct capture_reader *reader);

void capture_read_clear(struct capture_reader *reader);
