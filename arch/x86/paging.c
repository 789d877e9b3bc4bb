/* Intel SDM vol. 3A, "4-Level Paging and 5-Level Paging". The firmware's MTRRs keep devices uncached. */
#include "arch/x86/paging.h"

#include "arch/x86/io.h"

#define ENTRY_PRESENT_WRITABLE UINT64_C(0x3)
#define ENTRY_LARGE            BIT64(7)
#define ENTRY_ADDRESS          UINT64_C(0xFFFFFFFFFF000)
#define LARGE_PAGE_BYTES       BIT64(21)
#define FIRST_STACK            UINT64_C(0x7F0000000000)
#define STACK_SPACING          BIT64(30)

static uint64_t *new_table(struct paging *paging)
{
    uint64_t *table = arena_take(paging->memory, PAGE_BYTES, PAGE_BYTES);
    return table ? __builtin_memset(table, 0, PAGE_BYTES) : NULL;
}

static unsigned index_at(uint64_t address, unsigned level)
{
    return bit_field(address, 9 * level + 11, 9 * level + 3);
}

/* `last_level` is 1 for a 4 KiB page and 2 for a 2 MiB one. What is mapped already stays. */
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
    *paging =
        (struct paging){.levels = cr4_read() & CR4_LA57 ? 5 : 4, .memory = memory, .next_stack = FIRST_STACK};
    paging->root = new_table(paging);
    paging->identity_end = align_up(end, LARGE_PAGE_BYTES);
    return paging->root && paging_identity(paging, NULL_GUARD_BYTES, paging->identity_end);
}

bool paging_stack(struct paging *paging, size_t size, struct stack *stack)
{
    void *memory = arena_take(paging->memory, size, size >= LARGE_PAGE_BYTES ? LARGE_PAGE_BYTES : PAGE_BYTES);
    *stack = (struct stack){paging->next_stack, paging->next_stack + size};
    paging->next_stack -= STACK_SPACING;
    return memory && map(paging, stack->low, (uintptr_t)memory, size);
}

bool stack_guard_holds(const struct stack *stack, uintptr_t address)
{
    return address < stack->low && stack->low - address < STACK_SPACING / 2;
}
