/* The program's side of a read or a write: one buffer, or a vector of them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct buffer_part {
    uintptr_t address;
    size_t size;
};

struct buffers {
    struct buffer_part *next;
    size_t left, done; /* in all */
    bool has_faulted;
};

/* These return 0 or an error. The buffers are valid until the next call of either. */
long buffers_open(struct buffers *buffers, uintptr_t address, size_t size);
long buffers_open_vector(struct buffers *buffers, uintptr_t vector, size_t count);

/* These go on from the last, and return how many bytes there were, or were room for. */
size_t buffers_fill(struct buffers *buffers, const void *bytes, size_t size);
size_t buffers_drain(struct buffers *buffers, void *bytes, size_t size);
void buffers_skip(struct buffers *buffers, size_t size);

/* Whether a fill could store its first byte. */
bool buffers_can_fill(struct buffers *buffers);

static inline bool buffers_go_on(const struct buffers *buffers)
{
    return buffers->left && !buffers->has_faulted;
}

/* What the call returns: the bytes moved, or if there were none, EFAULT or `otherwise`. */
long buffers_result(const struct buffers *buffers, long otherwise);
