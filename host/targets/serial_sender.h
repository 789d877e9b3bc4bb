/* The host's end of a transfer: compressing it, and writing its messages without ever waiting for the line.
 */
#pragma once

#include <stdio.h>

#include "host/system/files.h"
#include "lib/job/transfer.h"

struct serial_sender {
    struct transfer_sender transfer;
    int to_target; /* a socket, or non-blocking */

    /* The message that is being written. */
    char text[CAPTURE_MAX_LINE];
    size_t size, written;
};

/* Appends one zstd frame, with its size and checksum, to `out`. The prefix may be empty. */
void serial_compress(FILE *out, struct mapping contents, struct mapping prefix);

/* Writes the messages that are due. Returns true if the line has no room for some of them yet. */
bool serial_sender_write(struct serial_sender *sender);

/* Writes what the line has room for, and returns how much that is. A closed line takes everything. */
size_t serial_write(int to_target, const char *bytes, size_t size);
