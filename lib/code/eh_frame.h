/* DWARF call frame information, as far as it tells where a function's return address and its caller's frame
 * are. */
#pragma once

#include "lib/code/code.h"

/* A row of the index by address, as in .eh_frame_hdr. Both are offsets from the table's `origin`. */
struct eh_frame_entry {
    int32_t function, fde;
};

/* Nothing in it is trusted. */
struct eh_frame {
    struct code segment; /* that holds .eh_frame */
    const struct eh_frame_entry *entries;
    size_t count;
    uint64_t origin;
};

/* Uses the linker's index, at the address `header`. The table is empty if that is not usable. */
struct eh_frame eh_frame_open(struct code segment, uint64_t header);

/*
 * For a file with no index: lists the section's functions, unsorted and with its address as the origin.
 * Returns how many there are. `entries` may be NULL.
 */
size_t eh_frame_list(struct code section, struct eh_frame_entry *entries);

/* What a place is measured from. */
enum cfi_base {
    CFI_SP,
    CFI_FP,
    CFI_BX,  /* the dynamic linker keeps its frame there */
    CFI_CFA, /* the canonical frame address: the caller's RSP */
    CFI_BASES,

    CFI_UNCHANGED = CFI_BASES, /* the register still has the caller's value */
    CFI_UNDEFINED,             /* of a return address: there is no caller */
    CFI_ELSEWHERE,             /* in or by a register that we do not follow */
    CFI_UNKNOWN,
};

struct cfi_place {
    int32_t offset;
    uint32_t base; /* an enum cfi_base */
};

struct cfi_rule {
    struct cfi_place cfa;
    struct cfi_place ip, fp, bx; /* where the caller's are stored */
    bool cfa_is_stored;          /* at that place, instead of being it */
    bool is_signal_frame;        /* so the caller was interrupted, and made no call */
};

/* False if the table does not cover `address`. */
bool eh_frame_rule(const struct eh_frame *table, uint64_t address, struct cfi_rule *rule);
bool eh_frame_function(const struct eh_frame *table, uint64_t address, uint64_t *start, uint64_t *size);

/* ---- For a linker's .eh_frame_hdr that is loaded with its code. Its offsets and lengths are trusted ---- */

#define EH_FRAME_UNKNOWN   (-1)
#define EH_FRAME_FRAMED    (-2) /* RBP is the frame pointer */
#define EH_FRAME_ELSEWHERE (-3) /* another register leads to the return address */

/* The offset of the return address from RSP when RIP is `address`, or one of those above. */
int64_t eh_frame_return_offset(const void *header, uint64_t address);

/* From the first function that it describes to the end of the last. */
struct code eh_frame_code(const void *header);
