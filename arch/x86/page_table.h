/* Intel SDM vol. 3A, "4-Level Paging and 5-Level Paging". Level 1 maps 4 KiB, 2 maps 2 MiB and 3 maps 1 GiB.
 */
#pragma once

#include "lib/base/bits.h"

#define TABLE_ENTRIES          512U
#define ENTRY_PRESENT          BIT64(0)
#define ENTRY_WRITABLE         BIT64(1)
#define ENTRY_USER             BIT64(2)
#define ENTRY_ACCESSED         BIT64(5)
#define ENTRY_DIRTY            BIT64(6)
#define ENTRY_LARGE            BIT64(7)
#define ENTRY_NO_EXECUTE       BIT64(63)
#define ENTRY_ADDRESS          UINT64_C(0xFFFFFFFFFF000)
#define ENTRY_PRESENT_WRITABLE (ENTRY_PRESENT | ENTRY_WRITABLE)
#define ENTRY_ACCESSED_DIRTY   (ENTRY_ACCESSED | ENTRY_DIRTY)

static inline unsigned index_at(uint64_t address, unsigned level)
{
    return bit_field(address, 9 * level + 11, 9 * level + 3);
}

static inline uint64_t level_bytes(unsigned level)
{
    return BIT64(9 * level + 3);
}

/* The entry that maps `address`, or the first that is absent on the way. `*level` starts as the table's. */
static inline uint64_t *table_find(uint64_t *table, uint64_t address, unsigned *level)
{
    for (;; --*level) {
        uint64_t *entry = &table[index_at(address, *level)];
        if (*level == 1 || (*entry & (ENTRY_PRESENT | ENTRY_LARGE)) != ENTRY_PRESENT)
            return entry;
        table = (uint64_t *)(*entry & ENTRY_ADDRESS);
    }
}
