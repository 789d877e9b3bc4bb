/* Microsoft's "x64 exception handling". Of the saved registers only RBP is followed. */
#include "lib/unwind/unwind.h"

#define ENTRY_BYTES  12U
#define INFO_BYTES   4U
#define FLAG_CHAINED 0x20U
#define MAX_CHAIN    8U
#define RBP          5U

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

static void pop(const struct snapshot *snapshot, struct registers *at, unsigned number)
{
    if (number == RBP)
        at->fp = snapshot_word(snapshot, at->sp, 8);
    at->sp += 8;
}

/* Past an epilogue's first instruction the codes no longer apply, but only pops and the return are left. */
static bool finish_epilogue(struct bytes code, const struct snapshot *snapshot, struct registers *at)
{
    struct registers after = *at;
    for (;;) {
        uint64_t opcode = bytes_fixed(&code, 1);
        unsigned high = opcode == 0x41 ? 8 : 0;
        opcode = high ? bytes_fixed(&code, 1) : opcode;
        if (opcode == 0xC3)
            *at = after;
        if ((opcode & 0xF8) != 0x58)
            return opcode == 0xC3;
        pop(snapshot, &after, high + (opcode & 7));
    }
}

/* Undoes what the first `executed` bytes of the prologue did. */
static bool undo(struct bytes codes, uint64_t frame, uint64_t executed, const struct snapshot *snapshot,
                 struct registers *at)
{
    while (bytes_left(&codes)) {
        bool done = bytes_fixed(&codes, 1) <= executed;
        unsigned code = (unsigned)bytes_fixed(&codes, 1), info = code >> 4;
        uint64_t amount = 0;
        switch (code & 0xF) {
        case PUSH_NONVOL:
            if (done)
                pop(snapshot, at, info);
            break;
        case ALLOC_LARGE:
            amount = info ? bytes_fixed(&codes, 4) : 8 * bytes_fixed(&codes, 2);
            break;
        case ALLOC_SMALL:
            amount = 8 * (uint64_t)info + 8;
            break;
        case SET_FPREG:
            if (done && (frame & 0xF) != RBP)
                return false;
            at->sp = done ? at->fp - (frame & 0xF0) : at->sp;
            break;
        case SAVE_NONVOL:
        case SAVE_XMM128:
            bytes_take(&codes, 2);
            break;
        case SAVE_NONVOL_FAR:
        case SAVE_XMM128_FAR:
            bytes_take(&codes, 4);
            break;
        case EPILOG:
            break;
        default:
            return false;
        }
        at->sp += done ? amount : 0;
    }
    return !codes.overrun;
}

static bool undo_chain(const struct pe *pe, struct bytes entry, uint64_t executed,
                       const struct snapshot *snapshot, struct registers *at)
{
    for (unsigned depth = 0; depth < MAX_CHAIN; depth++, executed = UINT64_MAX) {
        uint32_t address = (uint32_t)bytes_field(entry, 8, 4);
        struct bytes info = pe_at(pe, (struct pe_range){address, INFO_BYTES});
        uint32_t slots = (uint32_t)bytes_field(info, 2, 1);
        uint64_t first = bytes_field(info, 0, 1);
        /* edk2's GenFw may have zeroed it, which leaves no version. */
        if (!(first & 7) || !undo(pe_at(pe, (struct pe_range){address + INFO_BYTES, 2 * slots}),
                                  bytes_field(info, 3, 1), executed, snapshot, at))
            return false;
        if (!(first & FLAG_CHAINED))
            return true;
        entry = pe_at(pe, (struct pe_range){address + INFO_BYTES + 2 * (slots + slots % 2), ENTRY_BYTES});
    }
    return false;
}

bool unwind_by_pdata(const struct boot_image *image, const struct snapshot *snapshot, struct registers *at)
{
    struct bytes table = pe_at(&image->pe, image->pe.exceptions);
    if (image->pe.machine != PE_MACHINE_X64 || !bytes_field(table, 4, 4))
        return false;

    /* A function with no entry is a leaf, which leaves RSP alone. */
    uint64_t offset = at->ip - image->address;
    struct bytes entry = find_entry(table, offset);
    if (bytes_left(&entry) && !finish_epilogue(image_code_at(image, at->ip), snapshot, at) &&
        !undo_chain(&image->pe, entry, offset - bytes_field(entry, 0, 4), snapshot, at))
        return false;
    at->ip = snapshot_word(snapshot, at->sp, 8);
    at->sp += 8;
    return true;
}
