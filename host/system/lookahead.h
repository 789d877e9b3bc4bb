/*
 * Reading ahead in a stream without consuming it, so that what a program leaves of its standard input is
 * still there for whoever reads next.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct lookahead {
    int stream;
    int copy[2];   /* a pipe for tee(), if the stream is one; else -1 */
    size_t peeked; /* shown, and not consumed yet */
};

struct lookahead lookahead_open(int stream);

/*
 * Shows up to `capacity` bytes of a file or a pipe. From anything else it consumes up to `wanted`. Returns
 * the size, which is 0 at the end and after an error.
 */
size_t lookahead_peek(struct lookahead *input, void *bytes, size_t capacity, size_t wanted);

/* Consumes the first `size` bytes that were shown. Call it before looking further. */
void lookahead_consume(struct lookahead *input, size_t size);

void lookahead_close(struct lookahead *input);
