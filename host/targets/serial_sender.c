#include "host/targets/serial_sender.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zstd.h>

#include "host/targets/link.h"
#include "lib/util/alloc.h"

#define QUICK_LEVEL    3
#define THOROUGH_LEVEL 19
#define WINDOW_LOG     27         /* reaches any prefix. zstd uses less if less will do */
#define LARGE_BYTES    (1U << 20) /* of a prefix, which the levels' own tables would not cover */

/*
 * The thorough level takes in about 3 MB a second, and saves about a fifth of the bytes on a line that
 * carries 9 kB a second. It is a waste of time if the quick level has shrunk the input by this much already.
 */
#define AMPLE_RATIO 200U

/* `frame` has room for the worst case. */
static size_t compress_at(int level, void *frame, struct mapping contents, struct mapping prefix)
{
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        exit(fail(STATUS_FAILED, "out of memory"));
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, prefix.size >= LARGE_BYTES);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, true);
    ZSTD_CCtx_refPrefix(context, prefix.bytes, prefix.size);
    const size_t size =
        ZSTD_compress2(context, frame, ZSTD_compressBound(contents.size), contents.bytes, contents.size);
    if (ZSTD_isError(size))
        exit(fail(STATUS_FAILED, "cannot compress %zu bytes: %s", contents.size, ZSTD_getErrorName(size)));
    ZSTD_freeCCtx(context);
    return size;
}

void serial_compress(FILE *out, struct mapping contents, struct mapping prefix)
{
    void *frame = allocate(ZSTD_compressBound(contents.size), 1);
    size_t size = compress_at(QUICK_LEVEL, frame, contents, prefix);
    if (contents.size <= LINK_MAX_BASE_BYTES && size * AMPLE_RATIO > contents.size + prefix.size)
        size = compress_at(THOROUGH_LEVEL, frame, contents, prefix);
    fwrite(frame, 1, size, out);
    free(frame);
}

/* Whoever reads the line finds that it has closed, and says so. */
size_t serial_write(int to_target, const char *bytes, size_t size)
{
    ssize_t written = send(to_target, bytes, size, MSG_NOSIGNAL | MSG_DONTWAIT);
    if (written < 0 && errno == ENOTSOCK)
        written = write(to_target, bytes, size);
    if (written >= 0)
        return (size_t)written;
    return errno == EAGAIN || errno == EINTR ? 0 : size;
}

static void take_text(void *context, const char *text, size_t size)
{
    struct serial_sender *sender = context;
    memcpy(sender->text, text, size);
    sender->size = size;
    sender->written = 0;
}

bool serial_sender_write(struct serial_sender *sender)
{
    for (struct link_message message;;) {
        if (sender->written < sender->size)
            sender->written += serial_write(sender->to_target, sender->text + sender->written,
                                            sender->size - sender->written);
        if (sender->written < sender->size)
            return true;
        if (!transfer_next(&sender->transfer, link_now_ms(), &message))
            return false;
        link_send(&message, take_text, sender);
    }
}
