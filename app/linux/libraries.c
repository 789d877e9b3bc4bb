#include "app/linux/libraries.h"

#include <string.h>

#include "arch/x86/paging.h"
#include "lib/job/link.h"

#define MAX_STORE_BYTES BIT64(26)

static struct {
    struct arena whole, free;
    uint64_t ids[LINK_MAX_LIBRARIES];
    struct bytes contents[LINK_MAX_LIBRARIES];
    size_t count;
} store;

static void forget_all(void)
{
    store.free = store.whole;
    store.count = 0;
}

void libraries_open(struct arena *memory, size_t most)
{
    const size_t size = min_u64(most, MAX_STORE_BYTES);
    const uintptr_t start = (uintptr_t)arena_take(memory, size, PAGE_BYTES);
    store.whole = (struct arena){start, start ? start + size : 0};
    forget_all();
}

size_t libraries_list(uint8_t *to)
{
    memcpy(to, store.ids, store.count * sizeof *store.ids);
    return store.count * sizeof *store.ids;
}

/* A program in ring 0 may have written over it. */
struct bytes libraries_find(uint64_t id)
{
    for (size_t i = 0; i < store.count; i++)
        if (store.ids[i] == id && link_base_id(store.contents[i].next, bytes_left(&store.contents[i])) == id)
            return store.contents[i];
    forget_all();
    return (struct bytes){.overrun = true};
}

static bool keep_all(struct bytes tree)
{
    bool all_fit = true;
    for (struct tree_entry entry; tree_next(&tree, &entry);) {
        if (!entry.header.library_id || entry.header.flags & TREE_HELD ||
            entry.header.size > store.whole.high - store.whole.low)
            continue;
        void *copy = store.count < LINK_MAX_LIBRARIES
                         ? arena_take(&store.free, entry.header.size, sizeof(uint64_t))
                         : NULL;
        all_fit &= copy != NULL;
        if (copy) {
            store.ids[store.count] = entry.header.library_id;
            store.contents[store.count++] =
                bytes_over(memcpy(copy, entry.data, entry.header.size), entry.header.size);
        }
    }
    return all_fit;
}

void libraries_keep(struct bytes tree)
{
    if (keep_all(tree))
        return;
    forget_all();
    keep_all(tree);
}
