/* Enough of x86's encoding to step from one instruction to the next. */
#pragma once

#include "lib/base/bytes.h"

#define TWO_BYTE 0x100U /* added to the opcodes that follow 0F */

#define OPCODE_INT3  0xCCU
#define OPCODE_IRET  0xCFU
#define OPCODE_CALL  0xE8U
#define OPCODE_HALT  0xF4U
#define OPCODE_GROUP 0xFFU /* ModR/M's reg field has 2 for a call through a pointer, and 4 for a jump */
#define OPCODE_UD2   (TWO_BYTE + 0x0BU)

#define REX_B 1U
#define REX_X 2U
#define REX_R 4U
#define REX_W 8U

struct instruction {
    unsigned opcode, rex, modrm, sib; /* 0 where it has none */
    int64_t displacement, immediate;
    bool is_short, repeats; /* it has the prefix 66h, or F3h */
    bool moves_address;     /* it has the prefix of FS, of GS or of the address size */
};

/* Takes one from `code`. False at the end, and at those that compilers do not emit; `opcode` is set even
 * then. */
bool instruction_take(struct bytes *code, unsigned word_size, struct instruction *instruction);

static inline bool instruction_returns(const struct instruction *instruction)
{
    return (instruction->opcode & ~1U) == 0xC2;
}

static inline bool instruction_calls(const struct instruction *instruction)
{
    return instruction->opcode == OPCODE_CALL ||
           (instruction->opcode == OPCODE_GROUP && (instruction->modrm & 0x38) == 0x10);
}

static inline bool instruction_jumps_by_pointer(const struct instruction *instruction)
{
    return instruction->opcode == OPCODE_GROUP && (instruction->modrm & 0x38) == 0x20;
}

/* For these two, `immediate` is the distance from the instruction's end. */
static inline bool instruction_jumps(const struct instruction *instruction)
{
    return instruction->opcode == 0xE9 || instruction->opcode == 0xEB;
}

static inline bool instruction_may_jump(const struct instruction *instruction)
{
    const unsigned opcode = instruction->opcode;
    return (opcode & ~0xFU) == 0x70 || (opcode & ~0xFU) == TWO_BYTE + 0x80 || (opcode & ~3U) == 0xE0;
}
