/* Intel SDM vol. 2A, "Instruction Format", and vol. 2D, "Opcode Map". */
#include "lib/code/instruction.h"

#define OPERAND_SIZE_PREFIX 0x66U
#define REPEAT_PREFIX       0xF3U
#define VEX_2_BYTES         0xC5U
#define VEX_3_BYTES         0xC4U
#define EVEX                0x62U
#define VZEROUPPER          0x77U

/*
 * What follows each opcode. b, w, z and v: an immediate of a byte, two, two or four, and up to eight. m: a
 * ModR/M operand; B and Z: that and an immediate; g: the same only for TEST. a: an address. p: it is a
 * prefix. 3: a third opcode byte. x: we stop.
 */
/* clang-format off */
static const char forms[2 * TWO_BYTE + 1] =
    "mmmmbz..mmmmbz.x" "mmmmbz..mmmmbz.." "mmmmbzp.mmmmbzp." "mmmmbzp.mmmmbzp."
    "................" "................" "xxxmpppxzZbB...." "bbbbbbbbbbbbbbbb"
    "BZxBmmmmmmmmmmmm" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZx.xxxbxx" "mmmmxxx.mmmmmmmm" "bbbbbbbbzzxb...." "pxpp..gg......mm"

    "mmmmxx.x..xxxmxx" "mmmmmmmmmmmmmmmm" "mmmmxxxxmmmmmmmm" "....xxxx3x3xxxxx"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmxxmmmm"
    "zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "xx.mBmxxxxxmBmmm" "mmmmmmmmmxBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmx";
/* clang-format on */

static int64_t take_signed(struct bytes *code, unsigned size)
{
    return size ? (int64_t)(bytes_fixed(code, size) << (64 - 8 * size)) >> (64 - 8 * size) : 0;
}

static void take_operand(struct bytes *code, struct instruction *instruction)
{
    unsigned modrm = instruction->modrm = (unsigned)bytes_fixed(code, 1), mod = modrm >> 6, base = modrm & 7;
    if (mod != 3 && base == 4) {
        instruction->sib = (unsigned)bytes_fixed(code, 1);
        base = instruction->sib & 7;
    }
    instruction->displacement = take_signed(code, mod == 1 ? 1 : mod == 2 || (mod == 0 && base == 5) ? 4 : 0);
}

static unsigned immediate_size(char form, const struct instruction *instruction, unsigned usual,
                               unsigned word_size)
{
    switch (form) {
    case 'b':
    case 'B':
        return 1;
    case 'w':
        return 2;
    case 'z':
    case 'Z':
        return usual;
    case 'v':
        return instruction->rex & REX_W ? 8 : usual;
    case 'a':
        return word_size;
    case 'g':
        return instruction->modrm & 0x30 ? 0 : instruction->opcode & 1 ? usual : 1;
    default:
        return 0;
    }
}

/* Only its length matters: `opcode` becomes that of MOVUPS, which like it leaves the stack alone. */
static bool take_vector_instruction(struct bytes *code, unsigned prefix, struct instruction *instruction)
{
    const unsigned first = (unsigned)bytes_fixed(code, 1), map = prefix == VEX_2_BYTES ? 1 : first & 7;
    bytes_take(code, prefix == EVEX ? 2 : prefix == VEX_3_BYTES);
    const unsigned opcode = (unsigned)bytes_fixed(code, 1);
    if (map != 1 || opcode != VZEROUPPER)
        take_operand(code, instruction);
    bytes_take(code, map == 3 || (map == 1 && forms[TWO_BYTE + opcode] == 'B'));
    *instruction = (struct instruction){.opcode = TWO_BYTE + 0x10};
    return !code->overrun;
}

bool instruction_take(struct bytes *code, unsigned word_size, struct instruction *instruction)
{
    unsigned opcode;
    *instruction = (struct instruction){0};
    while (forms[opcode = (unsigned)bytes_fixed(code, 1)] == 'p') {
        instruction->is_short |= opcode == OPERAND_SIZE_PREFIX;
        instruction->repeats |= opcode == REPEAT_PREFIX;
        instruction->moves_address |= (opcode & ~3U) == 0x64 && opcode != OPERAND_SIZE_PREFIX;
    }
    const unsigned usual_size = instruction->is_short ? 2 : 4;
    if (word_size == 8 && (opcode == VEX_2_BYTES || opcode == VEX_3_BYTES || opcode == EVEX))
        return take_vector_instruction(code, opcode, instruction);
    if (word_size == 8 && (opcode & 0xF0) == 0x40) {
        instruction->rex = opcode;
        opcode = (unsigned)bytes_fixed(code, 1);
    }
    instruction->opcode = opcode == 0x0F ? TWO_BYTE + (unsigned)bytes_fixed(code, 1) : opcode;

    char form = forms[instruction->opcode];
    if (form == '3') {
        bytes_take(code, 1);
        form = instruction->opcode == TWO_BYTE + 0x3A ? 'B' : 'm';
    }
    if (form == 'm' || form == 'B' || form == 'Z' || form == 'g')
        take_operand(code, instruction);
    instruction->immediate = take_signed(code, immediate_size(form, instruction, usual_size, word_size));
    return form != 'x' && form != 'p' && !code->overrun;
}
