#include "host/symbols/elf_file.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/base/bits.h"
#include "lib/util/alloc.h"

/* Appends to the copy, at a multiple of 8, and returns the offset. Every ELF64 structure's size is one too.
 */
static uint64_t append(int copy, const void *bytes, size_t size)
{
    const off_t offset = lseek(copy, (off_t)align_up((uint64_t)lseek(copy, 0, SEEK_END), 8), SEEK_SET);
    write_all(copy, bytes, size);
    return (uint64_t)offset;
}

static bool take(struct bytes *table, void *entry, size_t size)
{
    const uint8_t *bytes = bytes_take(table, size);
    return bytes && memcpy(entry, bytes, size);
}

static void widen_symbols(int copy, struct bytes file, Elf64_Shdr *section)
{
    struct bytes table = bytes_part(file, section->sh_offset, section->sh_size);
    const size_t count = bytes_left(&table) / sizeof(Elf32_Sym);
    Elf64_Sym *wide = allocate(count, sizeof *wide), *next = wide;
    for (Elf32_Sym old; take(&table, &old, sizeof old);)
        *next++ =
            (Elf64_Sym){old.st_name, old.st_info, old.st_other, old.st_shndx, old.st_value, old.st_size};
    section->sh_size = count * sizeof *wide;
    section->sh_offset = append(copy, wide, section->sh_size);
    free(wide);
}

static uint64_t widen_sections(int copy, struct bytes file, struct bytes table)
{
    Elf64_Shdr *wide = allocate(bytes_left(&table) / sizeof(Elf32_Shdr), sizeof *wide), *next = wide;
    for (Elf32_Shdr old; take(&table, &old, sizeof old); next++) {
        *next = (Elf64_Shdr){old.sh_name, old.sh_type, old.sh_flags, old.sh_addr,      old.sh_offset,
                             old.sh_size, old.sh_link, old.sh_info,  old.sh_addralign, old.sh_entsize};
        if (old.sh_type == SHT_SYMTAB)
            widen_symbols(copy, file, next);
    }
    const uint64_t offset = append(copy, wide, (size_t)(next - wide) * sizeof *wide);
    free(wide);
    return offset;
}

static uint64_t widen_segments(int copy, struct bytes table)
{
    Elf64_Phdr *wide = allocate(bytes_left(&table) / sizeof(Elf32_Phdr), sizeof *wide), *next = wide;
    for (Elf32_Phdr old; take(&table, &old, sizeof old);)
        *next++ = (Elf64_Phdr){old.p_type,  old.p_flags,  old.p_offset, old.p_vaddr,
                               old.p_paddr, old.p_filesz, old.p_memsz,  old.p_align};
    const uint64_t offset = append(copy, wide, (size_t)(next - wide) * sizeof *wide);
    free(wide);
    return offset;
}

/* The new header covers the start of the old program headers, which are not needed any more. */
static struct mapping widen(struct mapping narrow)
{
    const Elf32_Ehdr *old = narrow.bytes;
    const struct bytes file = bytes_over(narrow.bytes, narrow.size);
    const struct bytes segments = bytes_part(file, old->e_phoff, old->e_phnum * sizeof(Elf32_Phdr));
    const struct bytes sections = bytes_part(file, old->e_shoff, old->e_shnum * sizeof(Elf32_Shdr));
    if (segments.overrun || sections.overrun)
        return (struct mapping){0};
    const int copy = memory_file(narrow.bytes, narrow.size);
    Elf64_Ehdr header = {.e_type = old->e_type,
                         .e_machine = old->e_machine,
                         .e_entry = old->e_entry,
                         .e_phnum = old->e_phnum,
                         .e_shnum = old->e_shnum};
    header.e_phoff = widen_segments(copy, segments);
    header.e_shoff = widen_sections(copy, file, sections);
    memcpy(header.e_ident, old->e_ident, EI_NIDENT);
    header.e_ident[EI_CLASS] = ELFCLASS64;
    const bool written = pwrite(copy, &header, sizeof header, 0) == sizeof header;
    const struct mapping wide = written ? map_file(copy) : (struct mapping){0};
    close(copy);
    return wide;
}

bool elf_file_open(struct elf *elf, struct mapping file, struct text *error)
{
    const uint8_t *identity = file.bytes;
    if (file.size >= sizeof(Elf32_Ehdr) && memcmp(identity, ELFMAG, SELFMAG) == 0 &&
        identity[EI_CLASS] == ELFCLASS32)
        file = widen(file);
    if (!file.bytes || !elf_open(elf, file.bytes, file.size))
        return text_fail(error, "it is not a whole ELF file");
    return elf->ehdr->e_machine == EM_X86_64 || elf->ehdr->e_machine == EM_386 ||
           text_fail(error, "it is for another architecture than x86");
}

struct bytes elf_file_section(const struct elf *elf, const Elf64_Shdr *section)
{
    return bytes_part(bytes_over(elf->bytes, elf->size), section->sh_offset,
                      section->sh_type == SHT_NOBITS ? 0 : section->sh_size);
}

struct code elf_file_code(const struct elf *elf, uint64_t address, unsigned word_size)
{
    const Elf64_Shdr *section = elf_find_code(elf, address);
    return section ? (struct code){elf_file_section(elf, section), section->sh_addr, word_size}
                   : (struct code){0};
}

uint64_t elf_file_address(const struct elf *elf, const char *name)
{
    const struct elf_symbol_table table = elf_symbol_table(elf);
    for (size_t i = 0; i < table.count; i++)
        if (ELF64_ST_TYPE(table.entries[i].st_info) == STT_FUNC &&
            strcmp(elf_symbol_name(&table, &table.entries[i]), name) == 0)
            return table.entries[i].st_value;
    return 0;
}
