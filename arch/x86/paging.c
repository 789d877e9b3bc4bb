/* Intel SDM vol. 3A, "4-Level Paging and 5-Level Paging". The firmware's MTRRs keep devices uncached. */
#include "arch/x86/paging.h"

#include "arch/x86/io.h"
#include "arch/x86/page_table.h"

#define WINDOW_SPACING BIT64(30)
#define TOP_ENTRY_SPAN BIT64(39)

static uint64_t *new_table(const struct paging *paging)
{
    uint64_t *table = arena_take(paging->memory, PAGE_BYTES, PAGE_BYTES);
    return table ? __builtin_memset(table, 0, PAGE_BYTES) : NULL;
}

/* `last_level` is 1 for a 4 KiB page, 2 for 2 MiB and 3 for 1 GiB. What is mapped already stays. */
static bool map_page(struct paging *paging, uint64_t address, uint64_t physical, unsigned last_level)
{
    uint64_t *table = paging->root;
    for (unsigned level = paging->levels; level > last_level; level--) {
        uint64_t *entry = &table[index_at(address, level)];
        if (*entry & ENTRY_LARGE)
            return true;
        if (!*entry) {
            uint64_t *next = new_table(paging);
            if (!next)
                return false;
            *entry = (uintptr_t)next | ENTRY_PRESENT_WRITABLE;
        }
        table = (uint64_t *)(*entry & ENTRY_ADDRESS);
    }
    uint64_t *entry = &table[index_at(address, last_level)];
    if (!*entry)
        *entry = physical | ENTRY_PRESENT_WRITABLE | (last_level > 1 ? ENTRY_LARGE : 0);
    return true;
}

static bool map(struct paging *paging, uint64_t address, uint64_t physical, uint64_t size)
{
    for (uint64_t done = 0; done < size;) {
        bool large =
            ((address + done) | (physical + done)) % LARGE_PAGE_BYTES == 0 && size - done >= LARGE_PAGE_BYTES;
        if (!map_page(paging, address + done, physical + done, large ? 2 : 1))
            return false;
        done += large ? LARGE_PAGE_BYTES : PAGE_BYTES;
    }
    return true;
}

bool paging_identity(struct paging *paging, uint64_t start, uint64_t end)
{
    start = align_down(start, PAGE_BYTES);
    return map(paging, start, start, end - start);
}

bool paging_create(struct paging *paging, struct arena *memory, uint64_t end)
{
    *paging = (struct paging){.levels = cr4_read() & CR4_LA57 ? 5 : 4,
                              .memory = memory,
                              .next_window = FIRST_WINDOW + WINDOW_SPACING};
    paging->root = new_table(paging);
    paging->identity_end = align_up(end, LARGE_PAGE_BYTES);
    return paging->root && paging_identity(paging, NULL_GUARD_BYTES, paging->identity_end);
}

void *paging_map_window(struct paging *paging, uint64_t physical, size_t size, size_t page_bytes)
{
    unsigned level = 1 + ((unsigned)__builtin_ctzll(page_bytes) - 12) / 9;
    uintptr_t window = paging->next_window;
    paging->next_window = align_up(window + size, WINDOW_SPACING) + WINDOW_SPACING;
    for (size_t done = 0; done < size; done += page_bytes)
        if (!map_page(paging, window + done, physical + done, level))
            return NULL;
    return (void *)window;
}

void *paging_window(struct paging *paging, size_t size, size_t page_bytes, uint64_t *physical)
{
    size = align_up(size, page_bytes);
    *physical = (uintptr_t)arena_take(paging->memory, size, page_bytes);
    return *physical ? paging_map_window(paging, *physical, size, page_bytes) : NULL;
}

bool paging_stack(struct paging *paging, size_t size, struct stack *stack)
{
    uint64_t physical;
    stack->low = (uintptr_t)paging_window(
        paging, size, size >= LARGE_PAGE_BYTES ? LARGE_PAGE_BYTES : PAGE_BYTES, &physical);
    stack->high = stack->low + size;
    return stack->low;
}

static uint64_t *find_entry(const struct paging *paging, uint64_t address, unsigned *level)
{
    *level = paging->levels;
    return table_find(paging->root, address, level);
}

static bool add_guard(struct paging *paging)
{
    unsigned level;
    const uintptr_t guard = (uintptr_t)arena_take(paging->memory, LARGE_PAGE_BYTES, LARGE_PAGE_BYTES);
    if (!guard || paging->guard_count == LENGTH(paging->guards))
        return false;
    uint64_t *entry = paging->guards[paging->guard_count++] = find_entry(paging, guard, &level);
    *entry &= ~ENTRY_PRESENT;
    cr3_write(cr3_read());
    return true;
}

void *paging_fenced(struct paging *paging, size_t size, size_t alignment)
{
    void *memory = add_guard(paging) ? arena_take(paging->memory, size, alignment) : NULL;
    return memory && add_guard(paging) ? memory : NULL;
}

void paging_remove_guards(struct paging *paging, unsigned count)
{
    while (paging->guard_count > count)
        *paging->guards[--paging->guard_count] |= ENTRY_PRESENT;
}

bool paging_has(const struct paging *paging, uintptr_t start, size_t size)
{
    unsigned level = 1;
    if (size > BIT64(47) || start > BIT64(47) - size)
        return false;
    for (uintptr_t address = start; address < start + size; address = (address | low_bits(9 * level + 3)) + 1)
        if (!(*find_entry(paging, address, &level) & ENTRY_PRESENT))
            return false;
    return true;
}

/* NOLINTNEXTLINE(misc-no-recursion): once for each level */
static uint64_t table_checksum(const uint64_t *table, unsigned level)
{
    uint64_t sum = 0;
    for (unsigned i = 0; i < TABLE_ENTRIES; i++) {
        sum = 3 * sum + (table[i] & ~ENTRY_ACCESSED_DIRTY);
        if (level > 1 && (table[i] & (ENTRY_PRESENT | ENTRY_LARGE)) == ENTRY_PRESENT)
            sum += table_checksum((const uint64_t *)(table[i] & ENTRY_ADDRESS), level - 1);
    }
    return sum;
}

uint64_t paging_checksum(const struct paging *paging)
{
    return table_checksum(paging->root, paging->levels);
}

/* From a top-level entry of its own on, so that no table is shared with what came before. */
uintptr_t paging_mark(struct paging *paging)
{
    uintptr_t mark = align_up(paging->next_window, TOP_ENTRY_SPAN);
    paging->next_window = mark + WINDOW_SPACING;
    return mark;
}

void paging_release(struct paging *paging, uintptr_t mark)
{
    uint64_t *table = paging->levels == 5 ? (uint64_t *)(paging->root[0] & ENTRY_ADDRESS) : paging->root;
    for (uintptr_t address = mark; address < paging->next_window; address += TOP_ENTRY_SPAN)
        table[index_at(address, 4)] = 0;
    paging->next_window = mark;
    paging_remove_guards(paging, 0);
    cr3_write(cr3_read());
}

/* One table on each level, whose entries are all alike. */
void *paging_map_zero_pages(const struct paging *paging)
{
    uint64_t *below = new_table(paging);
    for (unsigned level = 1; below && level < paging->levels; level++) {
        uint64_t *table = new_table(paging);
        for (unsigned i = 0; table && i < TABLE_ENTRIES; i++)
            table[i] = (uintptr_t)below | ENTRY_PRESENT_WRITABLE;
        below = table;
    }
    if (!below)
        return NULL;
    paging->root[TABLE_ENTRIES - 1] = (uintptr_t)below | ENTRY_PRESENT_WRITABLE;
    cr3_write(cr3_read());
    return (void *)-BIT64(9 * paging->levels + 3);
}

void paging_unmap_zero_pages(const struct paging *paging)
{
    paging->root[TABLE_ENTRIES - 1] = 0;
    cr3_write(cr3_read());
}

bool stack_guard_holds(const struct stack *stack, uintptr_t address)
{
    return address < stack->low && stack->low - address < WINDOW_SPACING / 2;
}
