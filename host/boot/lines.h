/* What the guest prints, with the time of each line: its serial console, its DEBUG port and its POST codes.
 */
#pragma once

#include <sys/types.h>

#include "lib/profile/profile.h"
#include "lib/profile/scan.h"

enum guest_kind {
    GUEST_UEFI,
    GUEST_OTHER_FIRMWARE,
    GUEST_KERNEL,
};

/* A line that means the end of a boot. */
struct last_words {
    enum guest_kind of;
    const char *text;
    const char *mark;
    const char *failure; /* NULL if it is a failure only where there was something to boot */
};

/* The caller sets the first group, and zeroes the rest. */
struct lines {
    struct line_source {
        int file;
        off_t read;
        struct log_scanner scanner;
    } sources[NOTE_SOURCES];
    const char *until; /* may be NULL */
    enum guest_kind kind;

    VECTOR(struct note) notes;
    bool has_arrived;               /* a line has had `until` in it */
    const struct last_words *ended; /* or NULL */

    uint64_t now_ns;
    enum note_source source;
    bool is_closed; /* the driver's capture has begun */
    int last_code;  /* plus 1 */
};

/* Takes what has come since the last call as being of that time. */
void lines_read(struct lines *lines, uint64_t now_ns);

/* Also takes lines that have not ended. */
void lines_finish(struct lines *lines);

void lines_free(struct lines *lines);
