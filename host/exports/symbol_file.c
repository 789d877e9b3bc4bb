/* perf reads symbols only from files, and most of a capture's images have no file on the host. */
#include <elf.h>
#include <string.h>

#include "host/exports/exports.h"

enum {
    NO_SECTION,
    TEXT,
    SYMBOLS,
    STRINGS,
    SECTIONS
};

void export_symbol_file(FILE *out, struct symbols symbols, uint64_t base, uint64_t size)
{
    static const char section_names[] = "\0.text\0.symtab\0.strtab";
    const struct symbol *first = symbols.items, *end = symbols.items + symbols.count;
    while (first < end && first->address < base)
        first++;
    while (end > first && end[-1].address - base >= size)
        end--;
    size_t strings_size = sizeof section_names;
    for (const struct symbol *symbol = first; symbol < end; symbol++)
        strings_size += strlen(symbol->name) + 1;

    /* The code section claims the whole file from offset 0, so that offsets and addresses are the same. */
    struct {
        Elf64_Ehdr file;
        Elf64_Phdr segment;
        Elf64_Shdr sections[SECTIONS];
        Elf64_Sym no_symbol;
    } head = {0};
    size_t table_at = sizeof head - sizeof head.no_symbol,
           table_size = (size_t)(1 + end - first) * sizeof(Elf64_Sym);
    head.file =
        (Elf64_Ehdr){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
                     .e_type = ET_DYN,
                     .e_machine = EM_X86_64,
                     .e_version = EV_CURRENT,
                     .e_phoff = sizeof head.file,
                     .e_shoff = sizeof head.file + sizeof head.segment,
                     .e_ehsize = sizeof head.file,
                     .e_phentsize = sizeof head.segment,
                     .e_phnum = 1,
                     .e_shentsize = sizeof(Elf64_Shdr),
                     .e_shnum = SECTIONS,
                     .e_shstrndx = STRINGS};
    head.segment = (Elf64_Phdr){
        .p_type = PT_LOAD, .p_flags = PF_R | PF_X, .p_filesz = size, .p_memsz = size, .p_align = 1};
    head.sections[TEXT] = (Elf64_Shdr){
        .sh_name = 1, .sh_type = SHT_PROGBITS, .sh_flags = SHF_ALLOC | SHF_EXECINSTR, .sh_addralign = 1};
    head.sections[SYMBOLS] = (Elf64_Shdr){.sh_name = 7,
                                          .sh_type = SHT_SYMTAB,
                                          .sh_offset = table_at,
                                          .sh_size = table_size,
                                          .sh_link = STRINGS,
                                          .sh_info = 1,
                                          .sh_addralign = 8,
                                          .sh_entsize = sizeof(Elf64_Sym)};
    head.sections[STRINGS] = (Elf64_Shdr){.sh_name = 15,
                                          .sh_type = SHT_STRTAB,
                                          .sh_offset = table_at + table_size,
                                          .sh_size = strings_size,
                                          .sh_addralign = 1};
    fwrite(&head, sizeof head, 1, out);

    size_t name = sizeof section_names;
    for (const struct symbol *symbol = first; symbol < end; name += strlen(symbol++->name) + 1)
        fwrite(&(Elf64_Sym){(Elf64_Word)name, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, TEXT,
                            symbol->address - base, symbol->size},
               sizeof(Elf64_Sym), 1, out);
    fwrite(section_names, sizeof section_names, 1, out);
    for (const struct symbol *symbol = first; symbol < end; symbol++)
        fwrite(symbol->name, strlen(symbol->name) + 1, 1, out);
}
