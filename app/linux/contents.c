#include "app/linux/contents.h"

#include <string.h>

#include "app/linux/heap.h"
#include "app/linux/pages.h"

static char *own_page(const struct inode *node, uint64_t offset)
{
    return offset / PAGE_BYTES < node->pages.capacity ? node->pages.items[offset / PAGE_BYTES] : NULL;
}

const void *contents_at(const struct inode *node, uint64_t offset, size_t *size)
{
    static const char zeros[PAGE_BYTES];
    const char *page = own_page(node, offset);
    *size = min_u64(*size, PAGE_BYTES - offset % PAGE_BYTES);
    if (page || offset >= node->original_size)
        return (page ? page : zeros) + offset % PAGE_BYTES;
    *size = min_u64(*size, node->original_size - offset);
    return node->original + offset;
}

void contents_copy(const struct inode *node, uint64_t offset, void *to, size_t size)
{
    size = min_u64(size, node->size - min_u64(offset, node->size));
    for (size_t done = 0, part; (part = size - done); done += part) {
        const void *bytes = contents_at(node, offset + done, &part);
        memcpy((char *)to + done, bytes, part);
    }
}

char *contents_page(struct inode *node, uint64_t offset)
{
    char *page = own_page(node, offset);
    if (page || !heap_reserve(&node->pages, offset / PAGE_BYTES + 1) || !(page = page_take(1)))
        return page;
    if (align_down(offset, PAGE_BYTES) < node->original_size)
        contents_copy(node, align_down(offset, PAGE_BYTES), page, PAGE_BYTES);
    node->pages.items[offset / PAGE_BYTES] = page;
    return page;
}

void contents_resize(struct inode *node, uint64_t size)
{
    const uint64_t kept = min_u64(size, node->size);
    for (size_t index = kept / PAGE_BYTES; index < node->pages.capacity; index++) {
        char **page = &node->pages.items[index];
        const size_t from = index == kept / PAGE_BYTES ? kept % PAGE_BYTES : 0;
        if (*page && from) {
            memset(*page + from, 0, PAGE_BYTES - from);
        } else if (*page) {
            page_give(*page, 1);
            *page = NULL;
        }
    }
    node->original_size = min_u64(node->original_size, size);
    node->size = size;
}
