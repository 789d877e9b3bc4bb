/* Enough of x86's encoding to step from one instruction to the next. */
#pragma once

#include "lib/base/bytes.h"

#define TWO_BYTE 0x100U /* added to the opcodes that follow 0F */

struct instruction {
    unsigned opcode, rex, modrm, sib; /* 0 where it has none */
    int64_t displacement, immediate;
};

/* Takes one from `code`. False at the end, and at those that compilers do not emit. */
bool instruction_take(struct bytes *code, unsigned word_size, struct instruction *instruction);
