#include "host/symbols/debug_info.h"

#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "lib/base/bits.h"
#include "lib/util/alloc.h"

#define LARGEST_FUNCTION BIT64(20)

/* The psABIs' "DWARF Register Number Mapping". */
static const struct numbering {
    int return_address;
    unsigned sp, fp;
} x86_64 = {16, 7, 6}, ia32 = {8, 4, 5};

struct debug_info {
    int file;
    Elf *elf;
    Dwarf *dwarf;
    Dwarf_CFI *eh_frame, *debug_frame;
    bool has_low_code, has_functions;
    uint64_t dropped_end;
    VECTOR(struct definition {
        uint64_t address;
        const char *file;
    })
    functions;
};

struct debug_info *debug_info_open(const char *path, const struct elf *elf)
{
    struct debug_info *info = allocate(1, sizeof *info);
    elf_version(EV_CURRENT);
    info->file = open(path, O_RDONLY | O_CLOEXEC);
    info->elf = elf_begin(info->file, ELF_C_READ_MMAP, NULL);
    info->dwarf = info->elf ? dwarf_begin_elf(info->elf, DWARF_C_READ, NULL) : NULL;
    info->eh_frame = info->elf ? dwarf_getcfi_elf(info->elf) : NULL;
    info->debug_frame = dwarf_getcfi(info->dwarf);
    for (const Elf64_Shdr *section = elf->shdrs; section < elf->shdrs + elf->ehdr->e_shnum; section++)
        info->has_low_code |= section->sh_flags & SHF_EXECINSTR && section->sh_addr < LARGEST_FUNCTION;
    info->has_low_code &= !elf_find_code(elf, 0); /* then the function at 0 is real */
    return info;
}

void debug_info_close(struct debug_info *info)
{
    if (!info)
        return;
    dwarf_cfi_end(info->eh_frame);
    dwarf_end(info->dwarf);
    elf_end(info->elf);
    close(info->file);
    free(info->functions.items);
    free(info);
}

static int add_function(Dwarf_Die *function, void *context)
{
    struct debug_info *info = context;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t next = 0; (next = dwarf_ranges(function, next, &base, &start, &end)) > 0;) {
        *vector_add(&info->functions) = (struct definition){start, dwarf_decl_file(function)};
        if (!start)
            info->dropped_end = max_u64(info->dropped_end, end);
    }
    return DWARF_CB_OK;
}

static void read_functions(struct debug_info *info)
{
    Dwarf_Die root;
    for (Dwarf_CU *unit = NULL; info->dwarf && !info->has_functions &&
                                dwarf_get_units(info->dwarf, unit, &unit, NULL, NULL, &root, NULL) == 0;)
        dwarf_getfuncs(&root, add_function, info, 0);
    info->has_functions = true;
}

const char *debug_info_file(struct debug_info *info, uint64_t address)
{
    read_functions(info);
    for (size_t i = 0; i < info->functions.count; i++)
        if (info->functions.items[i].address == address)
            return info->functions.items[i].file;
    return NULL;
}

uint64_t debug_info_dropped_end(struct debug_info *info)
{
    if (!info->has_low_code)
        return 0;
    read_functions(info);
    return info->dropped_end;
}

enum location {
    LOCATION_UNDEFINED,
    LOCATION_ON_STACK,
    LOCATION_OTHER,
};

/* `*offset` is from the canonical frame address. */
static enum location locate(Dwarf_Frame *frame, int number, int64_t *offset)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, number, room, &operations, &count) != 0)
        return LOCATION_OTHER;
    if (!count && operations)
        return LOCATION_UNDEFINED;
    if (count != 2 || operations[0].atom != DW_OP_call_frame_cfa || operations[1].atom != DW_OP_plus_uconst)
        return LOCATION_OTHER;
    *offset = (int64_t)operations[1].number;
    return LOCATION_ON_STACK;
}

static struct return_rule rule_of(Dwarf_Frame *frame)
{
    const int column = dwarf_frame_info(frame, NULL, NULL, NULL);
    const struct numbering *numbers = column == ia32.return_address ? &ia32 : &x86_64;
    int64_t return_offset = 0, fp_offset = 0;
    Dwarf_Op *cfa;
    size_t count;
    const enum location location = locate(frame, column, &return_offset);
    if (location != LOCATION_ON_STACK || dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 ||
        cfa->atom != DW_OP_bregx || (cfa->number != numbers->sp && cfa->number != numbers->fp))
        return (struct return_rule){.is_outermost = location == LOCATION_UNDEFINED};
    const bool restores_fp = locate(frame, (int)numbers->fp, &fp_offset) == LOCATION_ON_STACK;
    return (struct return_rule){.found = true,
                                .from_fp = cfa->number == numbers->fp,
                                .restores_fp = restores_fp,
                                .return_offset = (int64_t)(cfa->number2 + (uint64_t)return_offset),
                                .fp_offset = (int64_t)(cfa->number2 + (uint64_t)fp_offset)};
}

struct return_rule debug_info_rule(struct debug_info *info, uint64_t address)
{
    Dwarf_Frame *frame;
    if (dwarf_cfi_addrframe(info->eh_frame, address, &frame) != 0 &&
        (!info->debug_frame || address < debug_info_dropped_end(info) ||
         dwarf_cfi_addrframe(info->debug_frame, address, &frame) != 0))
        return (struct return_rule){0};
    const struct return_rule rule = rule_of(frame);
    free(frame);
    return rule;
}
