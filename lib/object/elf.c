#include "lib/object/elf.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/base/bytes.h"
#include "lib/wire/format.h"

const void *elf_range(const struct elf *elf, uint64_t offset, uint64_t size, size_t alignment)
{
    return offset <= elf->size && size <= elf->size - offset && offset % alignment == 0 ? elf->bytes + offset
                                                                                        : NULL;
}

bool elf_open(struct elf *elf, const void *bytes, size_t size)
{
    const Elf64_Ehdr *ehdr = bytes;
    *elf = (struct elf){.bytes = bytes, .size = size, .ehdr = ehdr};
    if (size < sizeof *ehdr || memcmp(ehdr->e_ident, ELFMAG, SELFMAG) != 0 ||
        ehdr->e_ident[EI_CLASS] != ELFCLASS64 || ehdr->e_ident[EI_DATA] != ELFDATA2LSB)
        return false;
    elf->phdrs = elf_range(elf, ehdr->e_phoff, ehdr->e_phnum * sizeof(Elf64_Phdr), _Alignof(Elf64_Phdr));
    elf->shdrs = elf_range(elf, ehdr->e_shoff, ehdr->e_shnum * sizeof(Elf64_Shdr), _Alignof(Elf64_Shdr));
    return elf->phdrs && elf->shdrs;
}

const Elf64_Phdr *elf_find_phdr(const struct elf *elf, uint32_t type)
{
    for (unsigned i = 0; i < elf->ehdr->e_phnum; i++)
        if (elf->phdrs[i].p_type == type)
            return &elf->phdrs[i];
    return NULL;
}

const Elf64_Shdr *elf_find_code(const struct elf *elf, uint64_t address)
{
    for (const Elf64_Shdr *section = elf->shdrs; section < elf->shdrs + elf->ehdr->e_shnum; section++)
        if (section->sh_flags & SHF_EXECINSTR && address - section->sh_addr < section->sh_size)
            return section;
    return NULL;
}

const Elf64_Shdr *elf_find_shdr(const struct elf *elf, uint32_t type)
{
    for (unsigned i = 0; i < elf->ehdr->e_shnum; i++)
        if (elf->shdrs[i].sh_type == type)
            return &elf->shdrs[i];
    return NULL;
}

const char *elf_string(const struct elf *elf, uint64_t offset)
{
    const char *text = elf_range(elf, offset, 0, 1);
    return text && memchr(text, '\0', elf->size - offset) ? text : NULL;
}

const Elf64_Shdr *elf_find_named(const struct elf *elf, const char *name)
{
    const unsigned names = elf->ehdr->e_shstrndx;
    for (unsigned i = 0; names < elf->ehdr->e_shnum && i < elf->ehdr->e_shnum; i++) {
        const char *found = elf_string(elf, elf->shdrs[names].sh_offset + elf->shdrs[i].sh_name);
        if (found && strcmp(found, name) == 0)
            return &elf->shdrs[i];
    }
    return NULL;
}

const Elf64_Phdr *elf_find_load(const struct elf *elf, uint64_t address)
{
    for (const Elf64_Phdr *segment = elf->phdrs; segment < elf->phdrs + elf->ehdr->e_phnum; segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz)
            return segment;
    return NULL;
}

const char *elf_interpreter(const struct elf *elf)
{
    const Elf64_Phdr *segment = elf_find_phdr(elf, PT_INTERP);
    return segment ? elf_string(elf, segment->p_offset) : NULL;
}

struct elf_symbol_table elf_symbol_table(const struct elf *elf)
{
    const Elf64_Shdr *table = elf_find_shdr(elf, SHT_SYMTAB);
    table = table ? table : elf_find_shdr(elf, SHT_DYNSYM);
    if (!table || table->sh_link >= elf->ehdr->e_shnum)
        return (struct elf_symbol_table){0};
    const Elf64_Shdr *strings = &elf->shdrs[table->sh_link];
    const Elf64_Sym *entries = elf_range(elf, table->sh_offset, table->sh_size, _Alignof(Elf64_Sym));
    const char *names = elf_range(elf, strings->sh_offset, strings->sh_size, 1);
    if (!entries || !names || !strings->sh_size || names[strings->sh_size - 1])
        return (struct elf_symbol_table){0};
    return (struct elf_symbol_table){entries, table->sh_size / sizeof *entries, names, strings->sh_size};
}

void elf_build_id(const struct elf *elf, char text[BUILD_ID_TEXT_SIZE])
{
    text[0] = '\0';
    for (unsigned i = 0; i < elf->ehdr->e_shnum; i++) {
        const Elf64_Shdr *section = &elf->shdrs[i];
        const uint8_t *start = elf_range(elf, section->sh_offset, section->sh_size, 1);
        if (section->sh_type != SHT_NOTE || !start)
            continue;
        for (struct bytes notes = {start, start + section->sh_size, false}; bytes_left(&notes);) {
            uint64_t name_size = bytes_fixed(&notes, 4);
            uint64_t size = bytes_fixed(&notes, 4);
            uint64_t type = bytes_fixed(&notes, 4);
            const uint8_t *name = bytes_take(&notes, align_up(name_size, 4));
            const uint8_t *id = bytes_take(&notes, align_up(size, 4));
            if (!name || !id || type != NT_GNU_BUILD_ID || name_size != sizeof ELF_NOTE_GNU ||
                memcmp(name, ELF_NOTE_GNU, sizeof ELF_NOTE_GNU) != 0)
                continue;
            for (size_t byte = 0; byte < size && byte < BUILD_ID_TEXT_SIZE / 2; byte++)
                snprintf(text + 2 * byte, 3, "%02x", id[byte]);
        }
    }
}

void elf_identify(const struct elf *elf, char text[BUILD_ID_TEXT_SIZE])
{
    uint64_t hash = 0;
    elf_build_id(elf, text);
    if (*text)
        return;
    for (const Elf64_Phdr *segment = elf->phdrs; segment < elf->phdrs + elf->ehdr->e_phnum; segment++) {
        const uint8_t *bytes = elf_range(elf, segment->p_offset, segment->p_filesz, 1);
        if (bytes && segment->p_type == PT_LOAD && segment->p_flags & PF_X)
            hash += segment->p_filesz << 32 | capture_crc(bytes, segment->p_filesz);
    }
    if (hash)
        snprintf(text, BUILD_ID_TEXT_SIZE, "%016lx", hash);
}
