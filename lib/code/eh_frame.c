/* Linux Standard Base, "Exception Frames"; DWARF 4, "Call Frame Instructions". */
#include "lib/code/eh_frame.h"

#include <stdbool.h>

#include "lib/base/bytes.h"

#define DWARF_RBP    6U
#define DWARF_RSP    7U
#define OP_BREG_RBP  0x76U
#define SAVED_STATES 8U

enum call_frame_operation {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_REMEMBER_STATE = 0x0A,
    CFA_RESTORE_STATE = 0x0B,
    CFA_DEF_CFA = 0x0C,
    CFA_DEF_CFA_REGISTER = 0x0D,
    CFA_DEF_CFA_OFFSET = 0x0E,
    CFA_DEF_CFA_EXPRESSION = 0x0F,
    CFA_EXPRESSION = 0x10,
    CFA_ADVANCE_LOC = 0x40, /* these three carry an operand in their low six bits */
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xC0,
};

/* The layout that GNU ld and lld write for x86-64. Its entries are 4-byte offsets from the header. */
struct eh_frame_hdr {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t eh_frame;
    uint32_t count;
    struct {
        int32_t function, fde;
    } entries[];
};
#define ENCODING_UDATA4         0x03U
#define ENCODING_DATAREL_SDATA4 0x3BU

/* A frame description entry. */
struct fde {
    uint32_t length, cie_pointer;
    int32_t function;
    uint32_t function_size;
    uint8_t rest[];
};

/* Gives the canonical frame address (CFA). The return address is just below that. */
struct cfa_rule {
    uint64_t base_register, offset;
};

static bool takes_expression_of_rbp(struct bytes *program)
{
    const uint64_t size = bytes_number(program);
    const uint8_t *expression = bytes_take(program, size);
    return size && !program->overrun && *expression == OP_BREG_RBP;
}

/* Runs the instructions up to `pc_offset` bytes into the function. */
static int64_t interpret(struct bytes program, uint64_t pc_offset)
{
    /* The psABI's rule at a function's entry. That is all that a CIE sets, so CIEs are not read. */
    struct cfa_rule rule = {DWARF_RSP, sizeof(uint64_t)};
    struct cfa_rule saved[SAVED_STATES];
    unsigned saved_count = 0;

    for (uint64_t location = 0; location <= pc_offset && bytes_left(&program);) {
        unsigned operation = (unsigned)bytes_fixed(&program, 1);
        switch (operation & 0xC0 ? operation & 0xC0 : operation) {
        case CFA_ADVANCE_LOC:
            location += operation & 0x3F;
            break;
        case CFA_ADVANCE_LOC1:
        case CFA_ADVANCE_LOC2:
        case CFA_ADVANCE_LOC4:
            location += bytes_fixed(&program, 1U << (operation - CFA_ADVANCE_LOC1));
            break;
        case CFA_DEF_CFA:
            rule.base_register = bytes_number(&program);
            rule.offset = bytes_number(&program);
            break;
        case CFA_DEF_CFA_REGISTER:
            rule.base_register = bytes_number(&program);
            break;
        case CFA_DEF_CFA_OFFSET:
            rule.offset = bytes_number(&program);
            break;
        case CFA_REMEMBER_STATE:
            if (saved_count == SAVED_STATES)
                return EH_FRAME_UNKNOWN;
            saved[saved_count++] = rule;
            break;
        case CFA_RESTORE_STATE:
            if (!saved_count)
                return EH_FRAME_UNKNOWN;
            rule = saved[--saved_count];
            break;
        case CFA_DEF_CFA_EXPRESSION:
            /* GCC's, for a realigned stack. The function has copied its return address into an ordinary
             * frame. */
            if (!takes_expression_of_rbp(&program))
                return EH_FRAME_UNKNOWN;
            rule.base_register = DWARF_RBP;
            break;
        case CFA_EXPRESSION:
            bytes_number(&program);
            bytes_take(&program, bytes_number(&program));
            break;
        case CFA_OFFSET:
            bytes_number(&program);
            break;
        case CFA_NOP:
        case CFA_RESTORE:
            break;
        default:
            return EH_FRAME_UNKNOWN;
        }
    }
    if (!program.overrun && rule.base_register == DWARF_RBP)
        return EH_FRAME_FRAMED;
    if (!program.overrun && rule.base_register != DWARF_RSP)
        return EH_FRAME_ELSEWHERE;
    if (program.overrun || rule.offset < sizeof(uint64_t) || rule.offset > INT64_MAX)
        return EH_FRAME_UNKNOWN;
    return (int64_t)(rule.offset - sizeof(uint64_t));
}

static bool is_usable(const struct eh_frame_hdr *table)
{
    return table->count_encoding == ENCODING_UDATA4 && table->entry_encoding == ENCODING_DATAREL_SDATA4 &&
           table->count;
}

struct code eh_frame_code(const void *header)
{
    const struct eh_frame_hdr *table = header;
    if (!is_usable(table))
        return (struct code){0};
    const struct fde *last = (const void *)((const char *)header + table->entries[table->count - 1].fde);
    const uint8_t *start = (const uint8_t *)header + table->entries[0].function;
    const uint8_t *end =
        (const uint8_t *)header + table->entries[table->count - 1].function + last->function_size;
    return (struct code){{start, end, false}, (uintptr_t)start, sizeof(uint64_t)};
}

int64_t eh_frame_return_offset(const void *header, uint64_t address)
{
    const struct eh_frame_hdr *table = header;
    if (!is_usable(table))
        return EH_FRAME_UNKNOWN;

    int64_t wanted = (int64_t)(address - (uintptr_t)header);
    uint32_t low = 0;
    for (uint32_t high = table->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (table->entries[middle].function <= wanted)
            low = middle + 1;
        else
            high = middle;
    }
    if (!low)
        return EH_FRAME_UNKNOWN;

    const struct fde *fde = (const void *)((const char *)header + table->entries[low - 1].fde);
    uint64_t pc_offset = (uint64_t)wanted - (uint64_t)(int64_t)table->entries[low - 1].function;
    if (pc_offset >= fde->function_size)
        return EH_FRAME_UNKNOWN;
    struct bytes program = {fde->rest, (const uint8_t *)&fde->cie_pointer + fde->length, false};
    bytes_take(&program, bytes_number(&program)); /* skips the augmentation data */
    return interpret(program, pc_offset);
}
