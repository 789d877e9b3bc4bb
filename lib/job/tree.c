#include "lib/job/tree.h"

#include <string.h>

#define ALIGNMENT 8U

static const uint8_t *take_padded(struct bytes *tree, uint64_t size)
{
    const uint8_t *bytes = bytes_take(tree, size);
    bytes_take(tree, -size % ALIGNMENT);
    return bytes;
}

bool tree_next(struct bytes *tree, struct tree_entry *entry)
{
    const uint8_t *header = bytes_take(tree, sizeof entry->header);
    if (!header)
        return false;
    memcpy(&entry->header, header, sizeof entry->header);
    const size_t path_size = entry->header.path_size;
    entry->path = (const char *)take_padded(tree, path_size);
    entry->data = take_padded(tree, entry->header.size);
    if (tree->overrun || entry->header.kind >= TREE_KINDS || path_size > TREE_MAX_PATH_BYTES ||
        strnlen(entry->path, path_size) + 1 != path_size)
        bytes_take(tree, UINT64_MAX);
    return !tree->overrun && entry->header.kind != TREE_END;
}

void tree_put_padding(uint64_t size, byte_sink *sink, void *context)
{
    if (size % ALIGNMENT)
        sink(context, (const char[ALIGNMENT]){0}, -size % ALIGNMENT);
}

void tree_put_start(const struct tree_entry *entry, byte_sink *sink, void *context)
{
    struct tree_header header = entry->header;
    header.path_size = (uint32_t)strlen(entry->path) + 1;
    sink(context, (const char *)&header, sizeof header);
    sink(context, entry->path, header.path_size);
    tree_put_padding(header.path_size, sink, context);
}

void tree_put(const struct tree_entry *entry, byte_sink *sink, void *context)
{
    tree_put_start(entry, sink, context);
    if (entry->header.size)
        sink(context, (const char *)entry->data, entry->header.size);
    tree_put_padding(entry->header.size, sink, context);
}

void tree_put_end(byte_sink *sink, void *context)
{
    tree_put(&(struct tree_entry){.path = ""}, sink, context);
}
