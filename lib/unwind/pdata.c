/* Microsoft's "x64 exception handling". Of the saved registers only RBP is followed. */
#include "lib/unwind/pdata.h"

#include "lib/code/instruction.h"

#define ENTRY_BYTES       12U
#define INFO_BYTES        4U
#define FLAG_CHAINED      0x20U
#define MAX_CHAIN         8U
#define RBP               5U
#define OPCODE_POP        0x58U /* plus the register */
#define REX_W             8U
#define REX_B             1U
#define MODRM_JUMP_BY_RIP 0x25U

enum operation {
    PUSH_NONVOL = 0,
    ALLOC_LARGE = 1,
    ALLOC_SMALL = 2,
    SET_FPREG = 3,
    SAVE_NONVOL = 4,
    SAVE_NONVOL_FAR = 5,
    EPILOG = 6,
    SAVE_XMM128 = 8,
    SAVE_XMM128_FAR = 9,
};

/* Empty if no entry holds `offset`. */
static struct bytes find_entry(struct bytes table, uint64_t offset)
{
    for (size_t low = 0, high = bytes_left(&table) / ENTRY_BYTES; low < high;) {
        size_t middle = low + (high - low) / 2;
        struct bytes entry = bytes_part(table, middle * ENTRY_BYTES, ENTRY_BYTES);
        if (offset < bytes_field(entry, 0, 4))
            high = middle;
        else if (offset >= bytes_field(entry, 4, 4))
            low = middle + 1;
        else
            return entry;
    }
    return (struct bytes){0};
}

static struct bytes table_of(const struct pe *pe)
{
    return pe_at(pe, pe->exceptions);
}

static struct bytes info_of(const struct pe *pe, struct bytes entry)
{
    return pe_at(pe, (struct pe_range){(uint32_t)bytes_field(entry, 8, 4), INFO_BYTES});
}

/* While a rule is being built, its return_offset stands for RSP. */
static void restore(struct return_rule *rule, unsigned number, int64_t offset)
{
    if (number == RBP) {
        rule->restores_fp = true;
        rule->fp_offset = offset;
    }
}

static void pop(struct return_rule *rule, unsigned number)
{
    restore(rule, number, rule->return_offset);
    rule->return_offset += 8;
}

/* A jump to anywhere else stays in the function, if perhaps in another piece of it. */
static bool starts_function(const struct pe *pe, uint64_t offset)
{
    const struct bytes entry = find_entry(table_of(pe), offset);
    return !bytes_left(&entry) ||
           (offset == bytes_field(entry, 0, 4) && !(bytes_field(info_of(pe, entry), 0, 1) & FLAG_CHAINED));
}

/* Past an epilogue's first instruction the codes no longer apply. Only pops are left, and a return or a tail
 * call. */
static struct return_rule finish_epilogue(const struct boot_image *image, uint64_t ip)
{
    struct bytes code = image_code_at(image, ip);
    const uint8_t *first = code.next;
    struct return_rule rule = {0};
    struct instruction next;
    while (instruction_take(&code, 8, &next) && (next.opcode & ~7U) == OPCODE_POP)
        pop(&rule, (next.rex & REX_B) << 3 | (next.opcode & 7));
    const uint64_t end = ip - image->address + (uint64_t)(code.next - first);
    /* Compilers put a needless REX.W on a tail call through a register, to tell it from a switch. */
    rule.found =
        instruction_returns(&next) ||
        (instruction_jumps(&next) && starts_function(&image->pe, end + (uint64_t)next.immediate)) ||
        (instruction_jumps_by_pointer(&next) && (next.rex & REX_W || next.modrm == MODRM_JUMP_BY_RIP));
    return rule;
}

/* Undoes what the first `executed` bytes of the prologue did. */
static bool undo(struct bytes codes, uint64_t frame, uint64_t executed, struct return_rule *rule)
{
    int64_t base = rule->return_offset; /* of the saved registers */
    while (bytes_left(&codes)) {
        const bool done = bytes_fixed(&codes, 1) <= executed;
        const unsigned code = (unsigned)bytes_fixed(&codes, 1), info = code >> 4;
        struct return_rule undone = *rule;
        switch (code & 0xF) {
        case PUSH_NONVOL:
            pop(&undone, info);
            break;
        case ALLOC_LARGE:
            undone.return_offset += (int64_t)(info ? bytes_fixed(&codes, 4) : 8 * bytes_fixed(&codes, 2));
            break;
        case ALLOC_SMALL:
            undone.return_offset += 8 * (int64_t)info + 8;
            break;
        case SET_FPREG:
            if (done && (frame & 0xF) != RBP)
                return false;
            undone.from_fp = true;
            undone.return_offset = -(int64_t)(frame & 0xF0);
            base = done ? undone.return_offset : base;
            break;
        case SAVE_NONVOL:
            restore(&undone, info, base + 8 * (int64_t)bytes_fixed(&codes, 2));
            break;
        case SAVE_NONVOL_FAR:
            restore(&undone, info, base + (int64_t)bytes_fixed(&codes, 4));
            break;
        case SAVE_XMM128:
            bytes_take(&codes, 2);
            break;
        case SAVE_XMM128_FAR:
            bytes_take(&codes, 4);
            break;
        case EPILOG:
            break;
        default:
            return false;
        }
        if (done)
            *rule = undone;
    }
    return !codes.overrun;
}

static struct return_rule undo_chain(const struct pe *pe, struct bytes entry, uint64_t executed)
{
    struct return_rule rule = {.found = true};
    for (unsigned depth = 0; depth < MAX_CHAIN; depth++, executed = UINT64_MAX) {
        const struct bytes info = info_of(pe, entry);
        const uint32_t codes = (uint32_t)bytes_field(entry, 8, 4) + INFO_BYTES;
        const uint32_t slots = (uint32_t)bytes_field(info, 2, 1);
        const uint64_t first = bytes_field(info, 0, 1);
        /* edk2's GenFw may have zeroed it, which leaves no version. */
        if (!(first & 7) ||
            !undo(pe_at(pe, (struct pe_range){codes, 2 * slots}), bytes_field(info, 3, 1), executed, &rule))
            break;
        if (!(first & FLAG_CHAINED))
            return rule;
        entry = pe_at(pe, (struct pe_range){codes + 2 * (slots + slots % 2), ENTRY_BYTES});
    }
    return (struct return_rule){0};
}

bool pdata_is_present(const struct boot_image *image)
{
    const struct pe *pe = &image->pe;
    return pe->machine == PE_MACHINE_X64 && bytes_field(table_of(pe), 4, 4) &&
           bytes_field(info_of(pe, table_of(pe)), 0, 1);
}

struct return_rule pdata_find(const struct boot_image *image, uint64_t address, uint64_t ip)
{
    const struct bytes entry = pdata_is_present(image)
                                   ? find_entry(table_of(&image->pe), address - image->address)
                                   : (struct bytes){0};
    if (!bytes_left(&entry))
        return (struct return_rule){0};
    const struct return_rule rule = finish_epilogue(image, ip);
    return rule.found ? rule : undo_chain(&image->pe, entry, ip - image->address - bytes_field(entry, 0, 4));
}
