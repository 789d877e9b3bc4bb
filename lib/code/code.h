/* Machine code, with the address that it runs at. */
#pragma once

#include "lib/base/bytes.h"

struct code {
    struct bytes bytes;
    uint64_t address;
    unsigned word_size; /* 4 or 8 */
};

/* From `address` to the end; empty if that is not in the code. */
static inline struct bytes code_at(const struct code *code, uint64_t address)
{
    struct bytes rest = code->bytes;
    bytes_take(&rest, address - code->address);
    return rest;
}

static inline bool code_holds(const struct code *code, uint64_t address)
{
    return address - code->address < bytes_left(&code->bytes);
}

/* The calls that the bytes before a return address can be read as. Now and then they can be read as both. */
struct call_site {
    bool is_direct, is_indirect;
    uint64_t target; /* of the direct one */
};

struct call_site code_call_before(const struct code *code, uint64_t return_address);

/*
 * A hash of the places and targets of the direct calls, which identifies a build that has no build ID.
 * Relocation does not change it. It is 0 for code with no calls.
 */
uint32_t code_fingerprint(struct bytes code);
uint32_t code_fingerprint_32_bit(struct bytes code);

/* What captures of format version 1 hold. Padding and relocation can change this one. */
uint32_t code_fingerprint_version_1(struct bytes code);
