/* Intel SDM vol. 1, "EFLAGS Cross-Reference" and "EFLAGS Condition Codes"; vol. 2D, "Opcode Map". */
#include "lib/waits/arithmetic.h"

#include "lib/base/bits.h"

enum flag_bit {
    CARRY = 0,
    ZERO = 6,
    SIGN = 7,
    OVERFLOW = 11
};

/* The first eight are numbered as in the opcodes. */
enum operation {
    ADD,
    OR,
    ADC,
    SBB,
    AND,
    SUB,
    XOR,
    CMP,
    TEST
};

enum shift {
    ROL,
    ROR,
    SHL = 4,
    SHR,
    SAR = 7
};

static bool flag(const struct emulator *emulator, enum flag_bit bit)
{
    return emulator->state.flags >> bit & 1;
}

static bool top_bit(uint64_t bits, unsigned size)
{
    return bits >> (8 * size - 1) & 1;
}

static void set_flags(struct emulator *emulator, struct value result, unsigned size, bool carry,
                      bool overflow)
{
    emulator->state.flags &= ~(BIT64(CARRY) | BIT64(ZERO) | BIT64(SIGN) | BIT64(OVERFLOW));
    emulator->state.flags |= (uint64_t)carry << CARRY |
                             (uint64_t) !(result.bits & low_bits(8 * size)) << ZERO |
                             (uint64_t)top_bit(result.bits, size) << SIGN | (uint64_t)overflow << OVERFLOW;
    emulator->flags_are_known = result.is_known;
}

/* Parity is not kept. */
struct value arithmetic_condition(const struct emulator *emulator, unsigned code)
{
    const bool carry = flag(emulator, CARRY), zero = flag(emulator, ZERO), sign = flag(emulator, SIGN),
               overflow = flag(emulator, OVERFLOW), less = sign != overflow;
    const bool holds[] = {overflow, carry, zero, carry || zero, sign, false, less, less || zero};
    return (struct value){holds[code >> 1 & 7] ^ (code & 1),
                          emulator->flags_are_known && (code & 0xE) != 0xA};
}

static void operate(struct step *step, enum operation operation, struct operand target, struct value source)
{
    const struct value first = operand_read(step, target);
    const unsigned size = target.size;
    const bool takes_carry = operation == ADC || operation == SBB;
    const uint64_t a = first.bits, b = source.bits & low_bits(8 * size),
                   carried = takes_carry && flag(step->emulator, CARRY);
    struct value result = {.is_known = first.is_known && source.is_known &&
                                       (!takes_carry || step->emulator->flags_are_known)};
    uint64_t carries = 0, overflows = 0; /* out of each bit */
    if (operation == ADD || operation == ADC) {
        result.bits = a + b + carried;
        carries = (a & b) | ((a | b) & ~result.bits);
        overflows = ~(a ^ b) & (a ^ result.bits);
    } else if (operation == SUB || operation == SBB || operation == CMP) {
        result.bits = a - b - carried;
        carries = (~a & b) | ((~a | b) & result.bits);
        overflows = (a ^ b) & (a ^ result.bits);
    } else {
        result.bits = operation == OR ? a | b : operation == XOR ? a ^ b : a & b;
    }
    set_flags(step->emulator, result, size, top_bit(carries, size), top_bit(overflows, size));
    if (operation != CMP && operation != TEST)
        operand_write(step, target, result);
}

/* Opcodes below 40h: the low three bits say which operands. */
static void operate_by_form(struct step *step, unsigned size)
{
    const enum operation operation = step->instruction.opcode >> 3;
    const unsigned form = step->instruction.opcode & 7;
    if (form >= 4) {
        operate(step, operation, in_register(0, size), known((uint64_t)step->instruction.immediate));
        return;
    }
    const struct operand reg = operand_reg(step, size), rm = operand_rm(step, size);
    if ((operation == XOR || operation == SUB) && !rm.is_memory && rm.number == reg.number)
        operand_write(step, reg, known(0));
    operate(step, operation, form & 2 ? reg : rm, operand_read(step, form & 2 ? rm : reg));
}

static void count(struct step *step, struct operand target, bool down)
{
    const uint64_t carry = step->emulator->state.flags & BIT64(CARRY);
    operate(step, down ? SUB : ADD, target, known(1));
    step->emulator->state.flags = (step->emulator->state.flags & ~BIT64(CARRY)) | carry;
}

static bool shift(struct step *step, enum shift kind, struct operand target, struct value distance)
{
    const unsigned width = 8 * target.size, by = (unsigned)distance.bits & (width == 64 ? 63 : 31);
    if (distance.is_known && !by)
        return true;
    struct value value = operand_read(step, target);
    const uint64_t bits = kind == SAR ? sign_extend(value.bits, target.size) : value.bits;
    const unsigned left = (kind == ROL ? by : width - by % width) % width;
    if (kind == ROL || kind == ROR)
        value.bits = bits << left | bits >> (width - left) % width;
    else if (kind == SHL || kind == SHR || kind == SAR)
        value.bits = kind == SHL ? bits << by : kind == SHR ? bits >> by : (uint64_t)((int64_t)bits >> by);
    else
        return false;
    value.is_known &= distance.is_known;
    set_flags(step->emulator, value, target.size, bits >> ((kind == SHL ? width - by : by - 1) & 63) & 1,
              false);
    step->emulator->flags_are_known &= kind >= SHL;
    operand_write(step, target, value);
    return true;
}

static void multiply_into_reg(struct step *step, struct value factor)
{
    const struct value other = operand_read(step, operand_rm(step, step->size));
    operand_write(step, operand_reg(step, step->size),
                  (struct value){other.bits * factor.bits, other.is_known && factor.is_known});
    step->emulator->flags_are_known = false;
}

/* Unsigned, into RDX and RAX. A dividend of more than 64 bits gives no known result. */
static void multiply_or_divide(struct step *step, struct value operand, bool divides)
{
    const unsigned size = step->size;
    struct value low = operand_read(step, in_register(0, size)),
                 high = operand_read(step, in_register(2, size));
    low.is_known &=
        operand.is_known && (!divides || (high.is_known && operand.bits && (size < 8 || !high.bits)));
    if (divides && low.is_known) {
        const uint64_t dividend = size < 8 ? high.bits << 8 * size | low.bits : low.bits;
        low.bits = dividend / operand.bits;
        high.bits = dividend % operand.bits;
    } else {
        const unsigned __int128 product = (unsigned __int128)low.bits * operand.bits;
        low.bits = (uint64_t)product;
        high.bits = (uint64_t)(product >> 8 * size);
    }
    operand_write(step, in_register(0, size), low);
    operand_write(step, in_register(2, size), (struct value){high.bits, low.is_known});
    step->emulator->flags_are_known = false;
}

/* F6h and F7h: TEST, NOT, NEG, MUL and DIV. */
static bool run_unary(struct step *step, unsigned which, struct operand target)
{
    if (which == 0) {
        operate(step, TEST, target, known((uint64_t)step->instruction.immediate));
        return true;
    }
    const struct value value = operand_read(step, target);
    if (which == 2 || which == 3)
        operand_write(step, target, which == 2 ? (struct value){~value.bits, value.is_known} : known(0));
    if (which == 3)
        operate(step, SUB, target, value);
    const bool is_wide = (which == 4 || which == 6) && target.size > 1;
    if (is_wide)
        multiply_or_divide(step, value, which == 6);
    return which == 2 || which == 3 || is_wide;
}

static void test_bit(struct step *step, struct value index)
{
    const struct value value = operand_read(step, operand_rm(step, step->size));
    step->emulator->state.flags &= ~BIT64(CARRY);
    step->emulator->state.flags |= value.bits >> index.bits % (8 * (uint64_t)step->size) & 1;
    step->emulator->flags_are_known = value.is_known && index.is_known;
}

bool arithmetic_run(struct step *step)
{
    const unsigned opcode = step->instruction.opcode, which = step->instruction.modrm >> 3 & 7;
    const unsigned size = opcode & 1 ? step->size : 1;
    const struct value immediate = known((uint64_t)step->instruction.immediate);
    switch (opcode) {
    case 0x00 ... 0x3F:
        if ((opcode & 7) < 6)
            operate_by_form(step, size);
        return (opcode & 7) < 6;
    case 0x40 ... 0x4F: /* INC and DEC, where they are no REX prefixes */
        count(step, in_register(opcode & 7, step->size), opcode & 8);
        return true;
    case 0x69:
    case 0x6B:
        multiply_into_reg(step, immediate);
        return true;
    case 0x80 ... 0x83:
        operate(step, which, operand_rm(step, size), immediate);
        return true;
    case 0x84 ... 0x85:
        operate(step, TEST, operand_rm(step, size), operand_read(step, operand_reg(step, size)));
        return true;
    case 0xA8 ... 0xA9:
        operate(step, TEST, in_register(0, size), immediate);
        return true;
    case 0xC0 ... 0xC1:
        return shift(step, which, operand_rm(step, size), immediate);
    case 0xD0 ... 0xD3:
        return shift(step, which, operand_rm(step, size),
                     opcode & 2 ? operand_read(step, in_register(1, 1)) : known(1));
    case 0xF6 ... 0xF7:
        return run_unary(step, which, operand_rm(step, size));
    case 0xFE ... 0xFF:
        if (which < 2)
            count(step, operand_rm(step, size), which);
        return which < 2;
    case TWO_BYTE + 0xA3:
        test_bit(step, operand_read(step, operand_reg(step, step->size)));
        return true;
    case TWO_BYTE + 0xAF:
        multiply_into_reg(step, operand_read(step, operand_reg(step, step->size)));
        return true;
    case TWO_BYTE + 0xBA:
        test_bit(step, immediate);
        return which == 4;
    default:
        return false;
    }
}
