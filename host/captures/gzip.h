/* Reading a log of which any parts are gzipped, as when logs have been joined. */
#pragma once

#include "lib/wire/write.h"

enum gzip_ending {
    GZIP_UNREADABLE, /* errno says why */
    GZIP_READ,
    GZIP_CUT_BEFORE_TEXT, /* the last part gave less than a line of a capture */
};

/* From the file's start. A part that is cut short or damaged gives what it can, like a log that is. */
enum gzip_ending gzip_read_mixed(int file, byte_sink *sink, void *context);
