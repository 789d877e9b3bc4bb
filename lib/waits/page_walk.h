/* Intel SDM vol. 3A, "4-Level Paging and 5-Level Paging". */
#pragma once

#include "lib/base/bits.h"
#include "lib/object/discover.h"

#define NOT_MAPPED UINT64_MAX

/* The physical address of `address` in long mode, by tables that are read from `physical`. */
static inline uint64_t page_walk(const struct memory *physical, uint64_t cr3, uint64_t cr4, uint64_t address)
{
    const uint64_t present = BIT64(0), large = BIT64(7), five_levels = BIT64(12);
    uint64_t entry = cr3;
    for (unsigned shift = cr4 & five_levels ? 48 : 39;; shift -= 9) {
        const uint64_t table = align_down(entry & low_bits(52), BIT64(12));
        entry = bytes_field(physical->at(physical->context, table), 8 * (address >> shift & 511), 8);
        if (!(entry & present))
            return NOT_MAPPED;
        if (shift == 12 || entry & large)
            return align_down(entry & low_bits(52), BIT64(shift)) | (address & low_bits(shift));
    }
}
