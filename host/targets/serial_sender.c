#include "host/targets/serial_sender.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zstd.h>

#include "host/targets/link.h"
#include "lib/util/alloc.h"

/* The thorough level manages a few megabytes a second, which only the largest jobs would notice. */
#define THOROUGH_LEVEL 19
#define QUICK_LEVEL    3
#define LARGE_BYTES    (1U << 20)
#define WINDOW_LOG     27 /* reaches any prefix. zstd uses less if less will do */

void serial_compress(FILE *out, struct mapping contents, struct mapping prefix)
{
    const size_t capacity = ZSTD_compressBound(contents.size);
    void *frame = allocate(capacity, 1);
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context)
        exit(fail(STATUS_FAILED, "out of memory"));
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel,
                           contents.size <= LINK_MAX_BASE_BYTES ? THOROUGH_LEVEL : QUICK_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_windowLog, WINDOW_LOG);
    ZSTD_CCtx_setParameter(context, ZSTD_c_enableLongDistanceMatching, prefix.size >= LARGE_BYTES);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, true);
    ZSTD_CCtx_refPrefix(context, prefix.bytes, prefix.size);
    const size_t size = ZSTD_compress2(context, frame, capacity, contents.bytes, contents.size);
    if (ZSTD_isError(size))
        exit(fail(STATUS_FAILED, "cannot compress %zu bytes: %s", contents.size, ZSTD_getErrorName(size)));
    fwrite(frame, 1, size, out);
    ZSTD_freeCCtx(context);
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
