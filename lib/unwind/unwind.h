/* From registers and a copy of the stack to a chain of callers. Nothing in either is trusted. */
#pragma once

#include "lib/unwind/recording.h"

#define SNAPSHOT_BYTES 4096U /* how much of a stack the samplers look at */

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

/* Adds the chain to the recording's frames, and returns the innermost. */
uint32_t unwind(struct recording *recording, const struct snapshot *snapshot);

/* Turns `at` into its caller's registers by the image's .pdata. False if it has none that works. In pdata.c.
 */
bool unwind_by_pdata(const struct boot_image *image, const struct snapshot *snapshot, struct registers *at);
