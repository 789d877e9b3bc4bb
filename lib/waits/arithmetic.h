/* The emulator's instructions that compute, and the flags that they leave. */
#pragma once

#include "lib/waits/operands.h"

/* False if the step's instruction is none of them. */
bool arithmetic_run(struct step *step);

/* `code` is the low four bits of a Jcc, SETcc or CMOVcc. */
struct value arithmetic_condition(const struct emulator *emulator, unsigned code);

static inline uint64_t sign_extend(uint64_t bits, unsigned size)
{
    return (uint64_t)((int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size));
}
