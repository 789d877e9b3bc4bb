/*
 * The program's mappings. Their pages are there from the start, unless they would not fit or are only a
 * reservation. When memory runs out, the pages that were never touched are taken back.
 */
#pragma once

#include "app/linux/process.h"

struct area {
    uintptr_t start, end;
    struct inode *node; /* NULL for zeros */
    uint64_t offset;
    unsigned protection;
    bool is_shared;
    bool is_read_only;   /* it cannot be made writable */
    bool is_reservation; /* by MAP_NORESERVE */
};

/* Where things go. Without a seed, that is where Linux puts them when it does not randomize. */
struct layout {
    uintptr_t program, heap, heap_end, mappings_end, stack, stack_end;
    unsigned page_level; /* of large mappings that are of no file */
};

extern struct layout layout;

/* The executable has the addresses below `low_end`. False if memory is short. */
bool memory_open(uintptr_t low_end);
void memory_close(void);

/* The first area that ends after `address`, or NULL. It is valid until a mapping changes. */
const struct area *memory_area_from(uintptr_t address);
bool memory_is_free(uintptr_t start, uintptr_t end);
bool memory_is_mapped(uintptr_t start, uintptr_t end);

/* The highest free place below the stack, or 0. It avoids where code has been, so that an address has one
 * name. */
uintptr_t memory_find_room(size_t size, size_t alignment);

/* These take whole pages, and return false if we have no memory for the change. A new area replaces what is
 * there. */
bool memory_map(struct area area);
bool memory_unmap(uintptr_t start, uintptr_t end);
bool memory_protect(uintptr_t start, uintptr_t end, unsigned protection);

/* Moves a part of one area, with its pages, to the start of a free place of `new_size` bytes. */
bool memory_move(uintptr_t start, size_t size, uintptr_t to, size_t new_size);

/* Private pages become as they were when they were mapped. */
bool memory_reset(uintptr_t start, uintptr_t end);

/* Resizes a file. What its mappings have beyond the new end is taken away, so that touching it is a fault. */
void memory_truncate(struct inode *node, uint64_t size);

uint64_t memory_resident_bytes(void);
uint64_t memory_peak_bytes(void);

enum fault_verdict {
    FAULT_SERVED,
    FAULT_UNMAPPED,
    FAULT_FORBIDDEN,
    FAULT_PAST_FILE,
    FAULT_NO_MEMORY, /* the process has been ended */
};

/* Gives the program the page, if it may use that in the way that `access`, an enum protection, says. */
enum fault_verdict memory_fault(uintptr_t address, unsigned access);
