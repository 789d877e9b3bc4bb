/* From a serial log, as it arrives, to the profile of its latest run. */
#pragma once

#include "lib/profile/profile.h"
#include "lib/profile/scan.h"
#include "lib/profile/window.h"

/* Any may be NULL. */
struct capture_listener {
    void (*text)(void *context, const char *line); /* between a run's first record and its last */
    void (*output)(void *context, unsigned stream, const uint8_t *bytes, size_t size);
    /* `details` is NULL if it has none, and lasts only for the call. */
    void (*sampled)(void *context, const struct sample_record *sample, const struct sample_details *details);
    void *context;
};

/* What the log has after its last sound line. */
struct log_tail {
    unsigned other_version; /* of a line that we cannot read; else 0 */
    bool has_next_run;      /* the first line of one, damaged or cut */
    bool has_job;           /* a job has begun, but not its capture */
    bool is_typed;          /* at the target's prompt */
    bool is_at_step;        /* the last line announces a step, and `error` says so */
    bool is_armed;          /* the last line says that a boot's capture is to come */
    char error[200];        /* the target's last; else empty */
};

/* The caller sets the first group of fields, and zeroes the rest. capture_read_clear() frees what it gathers.
 */
struct capture_reader {
    struct capture_listener listener;
    uint64_t from_ns, until_ns; /* of the samples to keep; both 0 for all */
    bool is_writers_own;        /* the lines come straight from their writer, so none needs repair */

    struct profile profile;
    unsigned runs;    /* how often the run has changed */
    bool has_repeats; /* with these, or several runs, only lib/profile/runs.h can tell which line is whose */
    struct log_tail tail;
    struct last_lines console;

    uint64_t run, next_line;
    struct window *window;
    struct log_scanner scanner;
};

void capture_read(struct capture_reader *reader, const char *bytes, size_t size);

/* For a sound line that has been scanned already. */
void capture_read_line(struct capture_reader *reader, const struct capture_line *line);

/* Takes a last line that has no line end, gives up on the missing ones, and sorts the symbols. */
void capture_read_finish(struct capture_reader *reader);

void capture_read_clear(struct capture_reader *reader);
