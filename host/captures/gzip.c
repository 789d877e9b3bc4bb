#include "host/captures/gzip.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define MAGIC       "\x1F\x8B\x08"
#define MAGIC_BYTES (sizeof MAGIC - 1)
#define CHUNK_BYTES (1U << 16)
#define GZIP_ONLY   (MAX_WBITS + 16)

/* Returns where to go on, and sets `is_cut_early`. */
static off_t inflate_member(int file, off_t start, byte_sink *sink, void *context, bool *is_cut_early)
{
    uint8_t in[CHUNK_BYTES], out[CHUNK_BYTES];
    z_stream stream = {0};
    int result = inflateInit2(&stream, GZIP_ONLY);
    while (result == Z_OK) {
        if (!stream.avail_in) {
            const ssize_t size = pread(file, in, sizeof in, start + (off_t)stream.total_in);
            stream.next_in = in;
            stream.avail_in = size > 0 ? (uInt)size : 0;
        }
        stream.next_out = out;
        stream.avail_out = sizeof out;
        result = inflate(&stream, Z_NO_FLUSH);
        sink(context, (const char *)out, sizeof out - stream.avail_out);
    }
    *is_cut_early = result == Z_BUF_ERROR && stream.total_out < 2 * (uLong)CAPTURE_MAX_LINE;
    /* What follows a damaged part may have been taken for more of it, and the magic may have been noise. */
    const off_t next = start + (off_t)(result == Z_STREAM_END ? stream.total_in : MAGIC_BYTES);
    inflateEnd(&stream);
    return next;
}

enum gzip_ending gzip_read_mixed(int file, byte_sink *sink, void *context)
{
    char bytes[CHUNK_BYTES];
    bool is_cut_early = false;
    ssize_t size;
    for (off_t at = 0; (size = pread(file, bytes, sizeof bytes, at)) > 0;) {
        const char *magic = memmem(bytes, (size_t)size, MAGIC, MAGIC_BYTES);
        /* The magic may straddle two chunks. */
        const size_t plain =
            magic ? (size_t)(magic - bytes) : (size_t)size - (size == sizeof bytes ? MAGIC_BYTES - 1 : 0);
        sink(context, bytes, plain);
        at += (off_t)plain;
        if (magic)
            at = inflate_member(file, at, sink, context, &is_cut_early);
    }
    return size < 0 ? GZIP_UNREADABLE : is_cut_early ? GZIP_CUT_BEFORE_TEXT : GZIP_READ;
}
