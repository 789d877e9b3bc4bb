/* From registers and a copy of the stack to a chain of callers. Nothing in either is trusted. */
#pragma once

#include "lib/code/epilogue.h"
#include "lib/unwind/image_map.h"

#define SNAPSHOT_BYTES      4096U /* how much of a stack the samplers look at */
#define UNWIND_MAX_DEPTH    65U
#define UNWIND_CACHED_RULES 4093U

#define DEFAULT_BOOT_HZ      1000U
#define DEFAULT_BOOT_SECONDS 60U

struct registers {
    uint64_t ip, sp, fp;
};

struct snapshot {
    uint64_t time_ns;
    struct registers at;
    struct bytes stack; /* from at.sp up */
};

/* 0 outside the copy. */
static inline uint64_t snapshot_word(const struct snapshot *snapshot, uint64_t address, unsigned size)
{
    uint64_t offset = address - snapshot->at.sp, word = 0;
    if (offset < bytes_left(&snapshot->stack) && size <= bytes_left(&snapshot->stack) - offset)
        __builtin_memcpy(&word, snapshot->stack.next + offset, size == 8 ? 8 : 4);
    return word;
}

struct stack_frame {
    struct boot_image *image; /* NULL if none holds the address */
    uint64_t address;         /* of a caller, the last byte of its call */
    bool inferred;            /* its caller was found with neither unwind data nor a frame pointer */
};

/* Starts out zeroed. */
struct unwinder {
    /* The last stack, outermost first, and the registers in each of its frames. */
    struct stack_frame frames[UNWIND_MAX_DEPTH];
    struct registers registers[UNWIND_MAX_DEPTH];
    size_t depth;

    struct cached_rule {
        const struct boot_image *image;
        uint64_t address;
        struct return_rule rule;
    } rules[UNWIND_CACHED_RULES];
};

/* Leaves the stack in `unwinder`. It has at least one frame. */
void unwind(struct unwinder *unwinder, struct image_map *map, const struct snapshot *snapshot);

/* In pdata.c: turns `at` into its caller's registers. False if the image has no .pdata that works. */
bool unwind_by_pdata(const struct boot_image *image, const struct snapshot *snapshot, struct registers *at);
