/* Where a function's return address is, found by following its code to a return. It needs no tables. */
#pragma once

#include "lib/code/code.h"

/* Offsets are from RSP, or from RBP where the code restores RSP from that. */
struct return_rule {
    bool found, from_fp, restores_fp;
    bool is_handler;   /* of an interrupt, so it has no return address */
    bool is_outermost; /* an unwind table says that it has no caller */
    int64_t return_offset, fp_offset;
};

/* `address` is that of an instruction. */
struct return_rule epilogue_find(const struct code *code, uint64_t address);

/* For a function that does not return: what its first instructions, from `start`, have done by `address`. */
struct return_rule prologue_find(const struct code *code, uint64_t start, uint64_t address);

/*
 * For the two rules of a caller. After a call that does not return comes the next function, whose way to a
 * return shows no frame.
 */
static inline bool epilogue_is_of_next_function(struct return_rule epilogue, struct return_rule prologue)
{
    return !epilogue.from_fp && !epilogue.return_offset && prologue.found && prologue.return_offset;
}
