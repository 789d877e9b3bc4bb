/* Our page tables. Memory is identity-mapped but for a null guard, and each stack has a window of its own. */
#pragma once

#include <stdbool.h>

#include "lib/base/arena.h"

#define PAGE_BYTES       4096U
#define LARGE_PAGE_BYTES BIT64(21)
#define HUGE_PAGE_BYTES  BIT64(30)
#define NULL_GUARD_BYTES 0x10000U
#define FIRST_WINDOW     UINT64_C(0x400000000000)

struct paging {
    uint64_t *root;
    unsigned levels;
    struct arena *memory;
    uintptr_t identity_end, next_window;
    uint64_t *guards[8]; /* the entries that paging_fenced() has made absent */
    unsigned guard_count;
};

struct stack {
    uintptr_t low, high;
};

/* Identity-maps [NULL_GUARD_BYTES, end), with as many levels as the firmware used. False if memory is short.
 */
bool paging_create(struct paging *paging, struct arena *memory, uint64_t end);

/* Maps more at its own address, in whole pages. */
bool paging_identity(struct paging *paging, uint64_t start, uint64_t end);

/*
 * Maps a physical range into a new window: addresses with an unmapped gigabyte on either side. Returns NULL
 * if there is no memory for the tables.
 */
void *paging_map_window(struct paging *paging, uint64_t physical, size_t size, size_t page_bytes);

/* Allocates contiguous memory, and maps it into a new window. NULL if memory is short. */
void *paging_window(struct paging *paging, size_t size, size_t page_bytes, uint64_t *physical);

/*
 * Allocates memory between two unmapped large pages, so that running off either end faults. It stays at its
 * own address, and ends where the upper guard begins. NULL if memory is short.
 */
#define FENCE_BYTES (4 * LARGE_PAGE_BYTES) /* the most that that takes besides */
void *paging_fenced(struct paging *paging, size_t size, size_t alignment);

/* Maps guards again until only `count` are left. */
void paging_remove_guards(struct paging *paging, unsigned count);

/* Whether all of it is mapped. */
bool paging_has(const struct paging *paging, uintptr_t start, size_t size);

/* Changes if a mapping does. */
uint64_t paging_checksum(const struct paging *paging);

/* Unmaps the windows made since the mark and removes all guards, on this CPU. Their memory and tables may
 * then be reused. */
uintptr_t paging_mark(struct paging *paging);
void paging_release(struct paging *paging, uintptr_t mark);

/* A stack in a window, so that even a huge frame overflows into unmapped addresses. */
bool paging_stack(struct paging *paging, size_t size, struct stack *stack);

/*
 * Maps one page of zeros at every 4 KiB of the top 512 GiB (256 TiB with five levels), which nothing else
 * uses. Returns where that starts, or NULL if memory is short. Both act on this CPU's TLB only.
 */
void *paging_map_zero_pages(const struct paging *paging);
void paging_unmap_zero_pages(const struct paging *paging);

bool stack_guard_holds(const struct stack *stack, uintptr_t address);
