#include "app/linux/buffers.h"

#include <string.h>

#include "app/linux/access.h"
#include "app/linux/process.h"

#define MAX_PARTS 1024U
#define MAX_BYTES 0x7FFFF000U /* of one call */

static struct buffer_part parts[MAX_PARTS];

static long open_parts(struct buffers *buffers, size_t count)
{
    *buffers = (struct buffers){.next = parts};
    for (const struct buffer_part *part = parts; part < parts + count; part++) {
        if (part->size > SPACE_END || part->address > SPACE_END - part->size)
            return -EFAULT;
        buffers->left = min_u64(buffers->left + part->size, MAX_BYTES);
    }
    return 0;
}

long buffers_open(struct buffers *buffers, uintptr_t address, size_t size)
{
    parts[0] = (struct buffer_part){address, size};
    return open_parts(buffers, 1);
}

long buffers_open_vector(struct buffers *buffers, uintptr_t vector, size_t count)
{
    if (count > MAX_PARTS)
        return -EINVAL;
    return user_read(parts, vector, count * sizeof *parts) ? -EFAULT : open_parts(buffers, count);
}

/* There are bytes left. */
static size_t next_size(struct buffers *buffers, size_t size)
{
    while (!buffers->next->size)
        buffers->next++;
    return min_u64(min_u64(size, buffers->left), buffers->next->size);
}

static void advance(struct buffers *buffers, size_t size)
{
    buffers->next->address += size;
    buffers->next->size -= size;
    buffers->left -= size;
    buffers->done += size;
}

static void *next_span(struct buffers *buffers, size_t *size, bool writes)
{
    if (!*size || !buffers_go_on(buffers))
        return NULL;
    *size = next_size(buffers, *size);
    void *span = user_span(buffers->next->address, size, writes);
    buffers->has_faulted = !span;
    return span;
}

bool buffers_can_fill(struct buffers *buffers)
{
    return next_span(buffers, &(size_t){1}, true);
}

size_t buffers_fill(struct buffers *buffers, const void *bytes, size_t size)
{
    size_t done = 0, part = size;
    for (void *span; (span = next_span(buffers, &part, true)); done += part, part = size - done) {
        memcpy(span, (const char *)bytes + done, part);
        advance(buffers, part);
    }
    return done;
}

size_t buffers_drain(struct buffers *buffers, void *bytes, size_t size)
{
    size_t done = 0, part = size;
    for (const void *span; (span = next_span(buffers, &part, false)); done += part, part = size - done) {
        memcpy((char *)bytes + done, span, part);
        advance(buffers, part);
    }
    return done;
}

void buffers_skip(struct buffers *buffers, size_t size)
{
    for (size_t part; size && buffers->left; size -= part) {
        part = next_size(buffers, size);
        advance(buffers, part);
    }
}

long buffers_result(const struct buffers *buffers, long otherwise)
{
    return buffers->done ? (long)buffers->done : buffers->has_faulted ? -EFAULT : otherwise;
}
