/*
 * A ring-3 program's page tables. They share ours, which ring 3 cannot use, so a system call or an NMI needs
 * no change of CR3. The program has the addresses that we do not use, and its executable may take the lowest
 * ones.
 */
#pragma once

#include "arch/x86/page_table.h"
#include "arch/x86/paging.h"

#define SPACE_END UINT64_C(0x7FFFFFFFF000)

struct address_space {
    uint64_t *root;
    unsigned levels;
    uint64_t no_execute; /* the entry's bit, or 0 if the processor has none */
    uintptr_t low_end;   /* the identity map is gone below this */
    uintptr_t identity_end, windows_end;
    void *(*take_table)(void); /* a zeroed page, or NULL */
};

/* False if memory is short. */
bool space_create(struct address_space *space, const struct paging *ours, uintptr_t low_end,
                  void *(*take_table)(void));

/* Whether the program may have all of [start, end). */
bool space_allows(const struct address_space *space, uintptr_t start, uintptr_t end);

/* The end of the next range that it may have, downwards from `address`. */
uintptr_t space_allowed_below(const struct address_space *space, uintptr_t address);

/* Context: any, including NMI. */
static inline uint64_t *space_find(const struct address_space *space, uintptr_t address, unsigned *level)
{
    *level = space->levels;
    return table_find(space->root, address, level);
}

/* The entry of `level` for `address`, with the tables above it made. NULL if memory is short. */
uint64_t *space_make(const struct address_space *space, uintptr_t address, unsigned level);

/* Replaces a large page with a table of smaller ones. False if memory is short. */
bool space_split(const struct address_space *space, uint64_t *entry, unsigned level);

/* For this CPU. */
static inline void space_forget(uintptr_t address)
{
    __asm__ volatile("invlpg (%0)" : : "r"(address) : "memory");
}

bool space_has_huge_pages(void);
