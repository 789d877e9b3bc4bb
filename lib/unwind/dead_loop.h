/* Noticing that a firmware has stopped in an ASSERT, so that nobody need wait for the time limit. */
#pragma once

#include "lib/waits/emulator.h"

#define DEAD_LOOP_NS 500000000U

/* A majority vote on the registers, which a dead loop never changes and an interrupt changes only briefly. */
struct dead_loop {
    uint64_t signature, votes;
};

/* Context: any. True whenever one loop has gained a lead of `votes` samples. */
static inline bool dead_loop_see(struct dead_loop *loop, const uint64_t general[GENERAL_REGISTERS],
                                 uint64_t votes)
{
    uint64_t signature = 0;
#pragma GCC unroll 16
    for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
        signature += i == REGISTER_SP ? 0 : general[i];
    if (!loop->votes)
        loop->signature = signature;
    loop->votes = signature == loop->signature ? (loop->votes + 1) % votes : loop->votes - 1;
    return signature == loop->signature && !loop->votes;
}

/* edk2's DebugAssert() leaves its message on the stack. False if the top of `stack` has none. */
bool dead_loop_find_assert(struct bytes stack, char *message, size_t capacity);
