#include "app/linux/pages.h"

#include <string.h>

#include "arch/x86/page_table.h"
#include "lib/base/random.h"
#include "runtime/machine.h"

#define HUGE_LEVEL 3U
#define OWN_SHARE  32U       /* of the memory is left for our heap, */
#define OWN_BYTES  BIT64(23) /* or at least this much */

struct free_page {
    struct free_page *next;
};

static struct {
    uint64_t total_bytes, own_bytes, listed_bytes, random;
    void (*reclaim)(void);
    struct free_page *lists[HUGE_LEVEL + 1]; /* by level */

    /* The large page that is being handed out in small ones. */
    char *chunk;
    unsigned left;
    uint16_t order[TABLE_ENTRIES];
} pages;

void pages_open(uint64_t seed, void (*reclaim)(void))
{
    memset(&pages, 0, sizeof pages);
    pages.own_bytes = max_u64((machine.memory.high - machine.memory.low) / OWN_SHARE, OWN_BYTES);
    pages.random = seed;
    pages.reclaim = reclaim;
    pages.total_bytes = pages_free_bytes();
    for (uint16_t i = 0; i < TABLE_ENTRIES; i++)
        pages.order[i] = (uint16_t)(TABLE_ENTRIES - 1 - i);
}

static struct arena unused_memory(void)
{
    const uintptr_t high = align_down(machine.memory.high, LARGE_PAGE_BYTES);
    return (struct arena){min_u64(align_up(machine.memory.low + pages.own_bytes, LARGE_PAGE_BYTES), high),
                          high};
}

uint64_t pages_free_bytes(void)
{
    const struct arena unused = unused_memory();
    return unused.high - unused.low + pages.listed_bytes + (uint64_t)pages.left * PAGE_BYTES;
}

uint64_t pages_total_bytes(void)
{
    return pages.total_bytes;
}

void page_give(void *page, unsigned level)
{
    struct free_page *freed = page;
    freed->next = pages.lists[level];
    pages.lists[level] = freed;
    pages.listed_bytes += level_bytes(level);
}

static void *take_listed(unsigned level)
{
    struct free_page *page = pages.lists[level];
    if (page) {
        pages.lists[level] = page->next;
        pages.listed_bytes -= level_bytes(level);
    }
    return page;
}

static void give_large_pages(uintptr_t start, uintptr_t end)
{
    for (; start < end; start += LARGE_PAGE_BYTES)
        page_give((void *)start, 2);
}

static void *take_large(unsigned level)
{
    struct arena unused = unused_memory();
    const uintptr_t high = unused.high;
    char *page = take_listed(level);
    if (!page && (page = arena_take(&unused, level_bytes(level), level_bytes(level)))) {
        machine.memory.high = unused.high;
        give_large_pages((uintptr_t)page + level_bytes(level), high);
    }
    if (!page && (page = take_listed(HUGE_LEVEL)))
        give_large_pages((uintptr_t)page + LARGE_PAGE_BYTES, (uintptr_t)page + HUGE_PAGE_BYTES);
    return page;
}

static void *take_small(void)
{
    void *page = take_listed(1);
    if (page || (!pages.left && !(pages.chunk = take_large(2))))
        return page;
    pages.left = pages.left ? pages.left : TABLE_ENTRIES;
    uint16_t *last = &pages.order[--pages.left];
    uint16_t *drawn = pages.random ? &pages.order[random_below(&pages.random, pages.left + 1)] : last;
    const uint16_t number = *drawn;
    *drawn = *last;
    *last = number;
    return pages.chunk + (size_t)number * PAGE_BYTES;
}

void *page_take(unsigned level)
{
    void *page = level > 1 ? take_large(level) : take_small();
    if (!page && level == 1) {
        pages.reclaim();
        page = take_small();
    }
    return page ? memset(page, 0, level_bytes(level)) : NULL;
}
