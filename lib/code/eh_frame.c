/* Linux Standard Base, "Exception Frames"; DWARF 4, "Call Frame Instructions". */
#include "lib/code/eh_frame.h"

#include <stdbool.h>

#include "lib/base/bits.h"

/* The psABI's "DWARF Register Number Mapping". */
#define DWARF_RBX 3U
#define DWARF_RBP 6U
#define DWARF_RSP 7U
#define DWARF_RIP 16U

#define OP_DEREF     0x06U
#define OP_LIT0      0x30U
#define OP_BREG0     0x70U
#define SAVED_STATES 8U

enum call_frame_operation {
    CFA_NOP = 0x00,
    CFA_ADVANCE_LOC1 = 0x02,
    CFA_ADVANCE_LOC2 = 0x03,
    CFA_ADVANCE_LOC4 = 0x04,
    CFA_OFFSET_EXTENDED = 0x05,
    CFA_RESTORE_EXTENDED = 0x06,
    CFA_UNDEFINED = 0x07,
    CFA_SAME_VALUE = 0x08,
    CFA_REGISTER = 0x09,
    CFA_REMEMBER_STATE = 0x0A,
    CFA_RESTORE_STATE = 0x0B,
    CFA_DEF_CFA = 0x0C,
    CFA_DEF_CFA_REGISTER = 0x0D,
    CFA_DEF_CFA_OFFSET = 0x0E,
    CFA_DEF_CFA_EXPRESSION = 0x0F,
    CFA_EXPRESSION = 0x10,
    CFA_OFFSET_EXTENDED_SF = 0x11,
    CFA_VAL_EXPRESSION = 0x16,
    CFA_GNU_ARGS_SIZE = 0x2E,
    CFA_ADVANCE_LOC = 0x40, /* these three carry an operand in their low six bits */
    CFA_OFFSET = 0x80,
    CFA_RESTORE = 0xC0,
};

#define ENCODING_SIZE           0x07U /* 2, 3 and 4 mean 2, 4 and 8 bytes, and 0 means 8 */
#define ENCODING_SIGNED         0x08U
#define ENCODING_PC_RELATIVE    0x10U
#define ENCODING_UDATA4         0x03U
#define ENCODING_DATAREL_SDATA4 0x3BU

/* The layout that GNU ld and lld write for x86-64. The entries follow. */
struct eh_frame_hdr {
    uint8_t version, pointer_encoding, count_encoding, entry_encoding;
    int32_t eh_frame;
    uint32_t count;
};

/* A frame description entry, with what its common information entry says. */
struct fde {
    uint64_t start, size;
    uint64_t code_factor, data_factor;
    unsigned encoding;
    bool has_augmentation, is_signal_frame;
    struct bytes common_program, program;
};

static uint64_t sign_extend(uint64_t value, unsigned bits)
{
    return bits && bits < 64 && value >> (bits - 1) ? value | ~low_bits(bits) : value;
}

static uint64_t signed_number(struct bytes *bytes)
{
    const uint8_t *start = bytes->next;
    const uint64_t value = bytes_number(bytes);
    return sign_extend(value, 7 * (unsigned)min_u64((uint64_t)(bytes->next - start), 10));
}

static uint64_t encoded_number(struct bytes *bytes, unsigned encoding)
{
    const unsigned kind = encoding & ENCODING_SIZE, size = kind == 2 || kind == 3 ? 1U << (kind - 1) : 8;
    const uint64_t value = bytes_fixed(bytes, size);
    return encoding & ENCODING_SIGNED ? sign_extend(value, 8 * size) : value;
}

static struct bytes take_block(struct bytes *bytes, uint64_t size)
{
    const struct bytes block = bytes_part(*bytes, 0, size);
    bytes_take(bytes, size);
    return block;
}

static struct bytes entry_at(const struct code *segment, uint64_t address)
{
    struct bytes rest = code_at(segment, address);
    return take_block(&rest, bytes_fixed(&rest, 4));
}

static bool read_cie(struct bytes cie, struct fde *fde)
{
    const bool is_cie = bytes_fixed(&cie, 4) == 0;
    bytes_take(&cie, 1); /* the version */
    struct bytes letters = cie;
    while (bytes_fixed(&cie, 1))
        ;
    fde->code_factor = bytes_number(&cie);
    fde->data_factor = signed_number(&cie);
    bytes_number(&cie); /* the return address's column */
    fde->has_augmentation = bytes_fixed(&letters, 1) == 'z';
    struct bytes data = take_block(&cie, fde->has_augmentation ? bytes_number(&cie) : 0);
    for (uint64_t letter; fde->has_augmentation && (letter = bytes_fixed(&letters, 1));) {
        const unsigned encoding = letter == 'S' ? 0 : (unsigned)bytes_fixed(&data, 1);
        fde->is_signal_frame |= letter == 'S';
        fde->encoding = letter == 'R' ? encoding : fde->encoding;
        if (letter == 'P')
            encoded_number(&data, encoding);
    }
    fde->common_program = cie;
    return is_cie && !cie.overrun && !data.overrun;
}

static bool read_fde(const struct code *segment, uint64_t address, struct fde *fde)
{
    struct bytes entry = entry_at(segment, address);
    const uint64_t to_cie = bytes_fixed(&entry, 4);
    fde->encoding = 0;
    fde->is_signal_frame = false;
    if (!to_cie || !read_cie(entry_at(segment, address + 4 - to_cie), fde))
        return false;
    fde->start =
        encoded_number(&entry, fde->encoding) + (fde->encoding & ENCODING_PC_RELATIVE ? address + 8 : 0);
    fde->size = encoded_number(&entry, fde->encoding);
    take_block(&entry, fde->has_augmentation ? bytes_number(&entry) : 0);
    fde->program = entry;
    return !entry.overrun;
}

static bool read_indexed_fde(const struct eh_frame *table, size_t index, struct fde *fde)
{
    return read_fde(&table->segment, table->origin + (uint64_t)(int64_t)table->entries[index].fde, fde);
}

static bool find_fde(const struct eh_frame *table, uint64_t address, struct fde *fde)
{
    size_t low = 0;
    for (size_t high = table->count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (table->entries[middle].function <= (int64_t)(address - table->origin))
            low = middle + 1;
        else
            high = middle;
    }
    return low && read_indexed_fde(table, low - 1, fde) && address - fde->start < fde->size;
}

struct eh_frame eh_frame_open(struct code segment, uint64_t header)
{
    struct bytes rest = code_at(&segment, header);
    const uint8_t *start = bytes_take(&rest, sizeof(struct eh_frame_hdr));
    const struct eh_frame_hdr *index =
        (uintptr_t)start % _Alignof(struct eh_frame_hdr) ? NULL : (const void *)start;
    const bool is_usable = index && index->count_encoding == ENCODING_UDATA4 &&
                           index->entry_encoding == ENCODING_DATAREL_SDATA4 &&
                           index->count <= bytes_left(&rest) / sizeof(struct eh_frame_entry);
    return (struct eh_frame){segment, is_usable ? (const void *)rest.next : NULL,
                             is_usable ? index->count : 0, header};
}

size_t eh_frame_list(struct code section, struct eh_frame_entry *entries)
{
    size_t count = 0;
    for (uint64_t offset = 0; offset < min_u64(bytes_left(&section.bytes), INT32_MAX);
         offset += 4 + bytes_field(section.bytes, offset, 4)) {
        struct fde fde;
        if (!read_fde(&section, section.address + offset, &fde) || !fde.size)
            continue;
        if (entries)
            entries[count] = (struct eh_frame_entry){(int32_t)(fde.start - section.address), (int32_t)offset};
        count++;
    }
    return count;
}

static enum cfi_base base_of(uint64_t number)
{
    return number == DWARF_RSP   ? CFI_SP
           : number == DWARF_RBP ? CFI_FP
           : number == DWARF_RBX ? CFI_BX
                                 : CFI_ELSEWHERE;
}

static struct cfi_place place_at(enum cfi_base base, uint64_t offset)
{
    return (struct cfi_place){(int32_t)offset, (int64_t)offset == (int32_t)offset ? base : CFI_UNKNOWN};
}

/* Takes the start of an expression, which must be a register plus an offset. */
static struct cfi_place take_register_place(struct bytes *expression)
{
    const enum cfi_base base = base_of(bytes_fixed(expression, 1) - OP_BREG0);
    const uint64_t offset = signed_number(expression);
    return place_at(expression->overrun || base == CFI_ELSEWHERE ? CFI_UNKNOWN : base, offset);
}

/*
 * Tools write two kinds. A realigned stack and a signal's frame store the address. In a PLT, RSP is 8 lower
 * from a certain byte of each 16-byte entry on: "breg16 0, lit15, and, litN, ge, lit3, shl, plus".
 */
static void set_cfa_by_expression(struct cfi_rule *rule, struct bytes expression, uint64_t address)
{
    rule->cfa = take_register_place(&expression);
    rule->cfa_is_stored = bytes_left(&expression) == 1 && *expression.next == OP_DEREF;
    if (bytes_left(&expression) == 9 && bytes_field(expression, 0, 4) == 0x1A3F0080 &&
        bytes_field(expression, 5, 4) == 0x2224332A)
        rule->cfa =
            place_at((enum cfi_base)rule->cfa.base,
                     (uint64_t)rule->cfa.offset + (address % 16 + OP_LIT0 >= expression.next[4] ? 8 : 0));
    else if (!rule->cfa_is_stored)
        rule->cfa.base = CFI_UNKNOWN;
}

struct interpreter {
    const struct fde *fde;
    uint64_t location, address;
    struct cfi_rule rule, initial, saved[SAVED_STATES];
    unsigned saved_count;
    struct cfi_place ignored;
};

static struct cfi_place *place_of(struct interpreter *state, struct cfi_rule *rule, uint64_t number)
{
    return number == DWARF_RIP   ? &rule->ip
           : number == DWARF_RBP ? &rule->fp
           : number == DWARF_RBX ? &rule->bx
                                 : &state->ignored;
}

/* For the operations that say where a register is. False for any other. */
static bool place_register(struct interpreter *state, struct bytes *program, unsigned operation,
                           uint64_t number)
{
    struct cfi_place *place = place_of(state, &state->rule, number);
    if (operation == CFA_OFFSET_EXTENDED || operation == CFA_OFFSET_EXTENDED_SF) {
        const uint64_t offset =
            operation == CFA_OFFSET_EXTENDED ? bytes_number(program) : signed_number(program);
        *place = place_at(CFI_CFA, offset * state->fde->data_factor);
    } else if (operation == CFA_RESTORE_EXTENDED) {
        *place = *place_of(state, &state->initial, number);
    } else if (operation == CFA_UNDEFINED || operation == CFA_SAME_VALUE) {
        place->base = operation == CFA_UNDEFINED ? CFI_UNDEFINED : CFI_UNCHANGED;
    } else if (operation == CFA_REGISTER) {
        bytes_number(program);
        place->base = CFI_ELSEWHERE;
    } else if (operation == CFA_EXPRESSION || operation == CFA_VAL_EXPRESSION) {
        struct bytes expression = take_block(program, bytes_number(program));
        *place = take_register_place(&expression);
        if (operation == CFA_VAL_EXPRESSION || bytes_left(&expression))
            place->base = CFI_UNKNOWN;
    } else {
        return false;
    }
    return true;
}

static bool step(struct interpreter *state, struct bytes *program)
{
    struct cfi_rule *rule = &state->rule;
    const unsigned operation = (unsigned)bytes_fixed(program, 1), operand = operation & 0x3F;
    switch (operation & 0xC0 ? operation & 0xC0 : operation) {
    case CFA_ADVANCE_LOC:
        state->location += operand * state->fde->code_factor;
        return true;
    case CFA_ADVANCE_LOC1:
    case CFA_ADVANCE_LOC2:
    case CFA_ADVANCE_LOC4:
        state->location +=
            bytes_fixed(program, 1U << (operation - CFA_ADVANCE_LOC1)) * state->fde->code_factor;
        return true;
    case CFA_DEF_CFA:
    case CFA_DEF_CFA_REGISTER:
        rule->cfa.base = base_of(bytes_number(program));
        rule->cfa_is_stored = false;
        if (operation == CFA_DEF_CFA)
            rule->cfa = place_at((enum cfi_base)rule->cfa.base, bytes_number(program));
        return true;
    case CFA_DEF_CFA_OFFSET:
        rule->cfa = place_at((enum cfi_base)rule->cfa.base, bytes_number(program));
        return true;
    case CFA_DEF_CFA_EXPRESSION:
        set_cfa_by_expression(rule, take_block(program, bytes_number(program)), state->address);
        return true;
    case CFA_REMEMBER_STATE:
        if (state->saved_count == SAVED_STATES)
            return false;
        state->saved[state->saved_count++] = *rule;
        return true;
    case CFA_RESTORE_STATE:
        if (!state->saved_count)
            return false;
        *rule = state->saved[--state->saved_count];
        return true;
    case CFA_GNU_ARGS_SIZE:
        bytes_number(program);
        return true;
    case CFA_NOP:
        return true;
    case CFA_OFFSET:
        return place_register(state, program, CFA_OFFSET_EXTENDED, operand);
    case CFA_RESTORE:
        return place_register(state, program, CFA_RESTORE_EXTENDED, operand);
    default:
        return place_register(state, program, operation, bytes_number(program));
    }
}

static bool interpret(struct interpreter *state, struct bytes program)
{
    while (state->location <= state->address && bytes_left(&program))
        if (!step(state, &program))
            return false;
    return !program.overrun;
}

bool eh_frame_rule(const struct eh_frame *table, uint64_t address, struct cfi_rule *rule)
{
    struct fde fde;
    struct interpreter state; /* not zeroed, as that could call a memset() that an NMI must not use */
    if (!find_fde(table, address, &fde))
        return false;
    state.fde = &fde;
    state.location = fde.start;
    state.address = address;
    state.saved_count = 0;
    state.ignored = (struct cfi_place){0};
    state.rule = state.initial =
        (struct cfi_rule){{0, CFI_UNKNOWN},   {0, CFI_UNKNOWN}, {0, CFI_UNCHANGED}, {0, CFI_UNCHANGED}, false,
                          fde.is_signal_frame};
    if (!interpret(&state, fde.common_program))
        return false;
    state.initial = state.rule;
    if (!interpret(&state, fde.program))
        return false;
    *rule = state.rule;
    return true;
}

bool eh_frame_function(const struct eh_frame *table, uint64_t address, uint64_t *start, uint64_t *size)
{
    struct fde fde;
    if (!find_fde(table, address, &fde))
        return false;
    *start = fde.start;
    *size = fde.size;
    return true;
}

/* Its offsets have 32 bits, so all that it can name lies within 2 GiB of it. No bytes begin at 0. */
static struct eh_frame open_trusted(const void *header)
{
    const uintptr_t address = (uintptr_t)header, low = address - min_u64(address - 1, BIT64(31));
    const uintptr_t high = address + min_u64(~address, BIT64(31));
    return eh_frame_open(
        (struct code){{(const uint8_t *)low, (const uint8_t *)high, false}, low, sizeof(uint64_t)}, address);
}

struct code eh_frame_code(const void *header)
{
    const struct eh_frame table = open_trusted(header);
    struct fde first, last;
    if (!table.count || !read_indexed_fde(&table, 0, &first) ||
        !read_indexed_fde(&table, table.count - 1, &last))
        return (struct code){0};
    return (struct code){{(const uint8_t *)first.start, (const uint8_t *)(last.start + last.size), false},
                         first.start,
                         sizeof(uint64_t)};
}

int64_t eh_frame_return_offset(const void *header, uint64_t address)
{
    const struct eh_frame table = open_trusted(header);
    struct cfi_rule rule;
    if (!eh_frame_rule(&table, address, &rule) || rule.cfa.base == CFI_UNKNOWN)
        return EH_FRAME_UNKNOWN;
    /* With a realigned stack too: the function has copied its return address into an ordinary frame. */
    if (rule.cfa.base == CFI_FP)
        return EH_FRAME_FRAMED;
    if (rule.cfa.base != CFI_SP)
        return EH_FRAME_ELSEWHERE;
    const int64_t offset = (int64_t)rule.cfa.offset + rule.ip.offset;
    return rule.cfa_is_stored || rule.ip.base != CFI_CFA || offset < 0 ? EH_FRAME_UNKNOWN : offset;
}
