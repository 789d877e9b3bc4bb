#include "lib/object/symbols.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/util/alloc.h"

#define LOCAL_LABEL ELF64_ST_INFO(STB_LOCAL, STT_NOTYPE)

/* Among aliases, the larger symbol comes first, and then the name with fewer leading underscores. */
static int by_address(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    if (a->size != b->size)
        return a->size > b->size ? -1 : 1;
    int underscores = (int)strspn(a->name, "_") - (int)strspn(b->name, "_");
    return underscores ? underscores : strcmp(a->name, b->name);
}

void symbols_sort(struct symbols symbols)
{
    if (symbols.count)
        qsort(symbols.items, symbols.count, sizeof *symbols.items, by_address);
}

const struct symbol *symbols_find(struct symbols symbols, uint64_t address)
{
    size_t low = 0;
    for (size_t high = symbols.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (symbols.items[middle].address <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct symbol *symbol = low ? &symbols.items[low - 1] : NULL;
    return symbol && address - symbol->address < symbol->size ? symbol : NULL;
}

/* Drops aliases, and labels inside functions. A symbol with no size, as in assembly, extends to the next. */
static void remove_overlaps(struct symbols *symbols, uint64_t end_of_code)
{
    size_t kept = 0;
    for (size_t i = 0; i < symbols->count; i++) {
        struct symbol symbol = symbols->items[i];
        struct symbol *last = kept ? &symbols->items[kept - 1] : NULL;
        if (last && symbol.address - last->address < max_u64(last->size, 1))
            continue;
        if (last && !last->size)
            last->size = symbol.address - last->address;
        symbols->items[kept++] = symbol;
    }
    symbols->count = kept;
    struct symbol *highest = kept ? &symbols->items[kept - 1] : NULL;
    if (highest && !highest->size && highest->address < end_of_code)
        highest->size = end_of_code - highest->address;
}

static bool is_code(const Elf64_Sym *entry, const Elf64_Shdr *section)
{
    return (ELF64_ST_TYPE(entry->st_info) == STT_FUNC || ELF64_ST_TYPE(entry->st_info) == STT_NOTYPE) &&
           entry->st_name && section && section->sh_flags & SHF_EXECINSTR;
}

struct symbols symbols_from_elf(const struct elf *elf, uint64_t base)
{
    const unsigned section_count = elf->ehdr->e_shnum;
    const Elf64_Shdr *table = elf->shdrs;
    while (table < elf->shdrs + section_count && table->sh_type != SHT_SYMTAB)
        table++;
    if (table == elf->shdrs + section_count || table->sh_link >= section_count)
        return (struct symbols){0};
    const Elf64_Shdr *strings = &elf->shdrs[table->sh_link];
    const Elf64_Sym *entries = elf_range(elf, table->sh_offset, table->sh_size, _Alignof(Elf64_Sym));
    const char *names = elf_range(elf, strings->sh_offset, strings->sh_size, 1);
    if (!entries || !names || !strings->sh_size || names[strings->sh_size - 1])
        return (struct symbols){0};

    size_t count = table->sh_size / sizeof *entries;
    struct symbols symbols = {.items = allocate(count, sizeof *symbols.items)};
    /* Local labels come second, so that they name only what no function covers. */
    for (int labels = 0; labels < 2; labels++) {
        uint64_t end_of_code = 0;
        for (const Elf64_Sym *entry = entries; entry < entries + count; entry++) {
            const Elf64_Shdr *section = entry->st_shndx < section_count ? &elf->shdrs[entry->st_shndx] : NULL;
            if (!is_code(entry, section) || (entry->st_info == LOCAL_LABEL) != labels ||
                entry->st_name >= strings->sh_size)
                continue;
            symbols.items[symbols.count++] =
                (struct symbol){base + entry->st_value, entry->st_size, names + entry->st_name};
            end_of_code = max_u64(end_of_code, base + section->sh_addr + section->sh_size);
        }
        symbols_sort(symbols);
        remove_overlaps(&symbols, end_of_code);
    }
    return symbols;
}
