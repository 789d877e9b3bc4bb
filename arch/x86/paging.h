/* Our page tables: all memory at its own address, bar a null guard, and stacks far apart with nothing below.
 */
#pragma once

#include <stdbool.h>

#include "lib/base/arena.h"

#define PAGE_BYTES       4096U
#define LARGE_PAGE_BYTES BIT64(21)
#define HUGE_PAGE_BYTES  BIT64(30)
#define NULL_GUARD_BYTES 0x10000U

struct paging {
    uint64_t *root;
    unsigned levels;
    struct arena *memory;
    uintptr_t identity_end, next_window;
};

struct stack {
    uintptr_t low, high;
};

/* Builds tables for [NULL_GUARD_BYTES, end), in the paging mode that the firmware left. False if memory is
 * short. */
bool paging_create(struct paging *paging, struct arena *memory, uint64_t end);

/* Maps more at its own address, in whole pages. */
bool paging_identity(struct paging *paging, uint64_t start, uint64_t end);

/* Contiguous memory in pages of one size, with a gigabyte unmapped on either side. NULL if memory is short.
 */
void *paging_window(struct paging *paging, size_t size, size_t page_bytes, uint64_t *physical);

/* Unmaps the windows made since the mark, on this CPU. Their memory and tables may then be reused. */
uintptr_t paging_mark(struct paging *paging);
void paging_release(struct paging *paging, uintptr_t mark);

/* In a window, whose gap no frame can jump. */
bool paging_stack(struct paging *paging, size_t size, struct stack *stack);

bool stack_guard_holds(const struct stack *stack, uintptr_t address);
