#include "lib/object/symbols.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/util/alloc.h"

#define SYMBOL_TYPE(info) ((info)&0xF)
#define TYPE_NONE         0
#define TYPE_FUNCTION     2
#define LOCAL_LABEL       0 /* no type, and local binding */

/* Of two names for one address, the one with a size comes first, and then the one that a user would write. */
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

/* Drops aliases and labels inside functions. Assembly that gave no size runs to the next symbol. */
static void tidy(struct symbols *symbols, uint64_t end_of_code)
{
    size_t kept = 0;
    for (size_t i = 0; i < symbols->count; i++) {
        struct symbol symbol = symbols->items[i];
        struct symbol *last = kept ? &symbols->items[kept - 1] : NULL;
        if (last && symbol.address < last->address + max_u64(last->size, 1))
            continue;
        if (last && !last->size)
            last->size = symbol.address - last->address;
        symbols->items[kept++] = symbol;
    }
    symbols->count = kept;
    if (kept && !symbols->items[kept - 1].size)
        symbols->items[kept - 1].size = end_of_code - symbols->items[kept - 1].address;
}

static bool is_code(const struct elf_symbol *entry, const struct elf_section *home)
{
    return (SYMBOL_TYPE(entry->info) == TYPE_FUNCTION || SYMBOL_TYPE(entry->info) == TYPE_NONE) &&
           entry->name && home && home->flags & SECTION_EXECUTABLE;
}

struct symbols symbols_from_elf(const struct elf *elf, uint64_t base)
{
    const unsigned section_count = elf->header->section_count;
    const struct elf_section *table = elf->sections;
    while (table < elf->sections + section_count && table->type != SECTION_SYMBOLS)
        table++;
    if (table == elf->sections + section_count || table->link >= section_count)
        return (struct symbols){0};
    const struct elf_section *strings = &elf->sections[table->link];
    const struct elf_symbol *entries = elf_range(elf, table->offset, table->size, 8);
    const char *names = elf_range(elf, strings->offset, strings->size, 1);
    if (!entries || !names || !strings->size || names[strings->size - 1])
        return (struct symbols){0};

    size_t count = table->size / sizeof *entries;
    struct symbols symbols = {.items = allocate(count, sizeof *symbols.items)};
    /* Local labels come second, so that they name only what no function covers. */
    for (int labels = 0; labels < 2; labels++) {
        uint64_t end_of_code = 0;
        for (const struct elf_symbol *entry = entries; entry < entries + count; entry++) {
            const struct elf_section *home =
                entry->section < section_count ? &elf->sections[entry->section] : NULL;
            if (!is_code(entry, home) || (entry->info == LOCAL_LABEL) != labels ||
                entry->name >= strings->size)
                continue;
            symbols.items[symbols.count++] =
                (struct symbol){base + entry->address, entry->size, names + entry->name};
            end_of_code = max_u64(end_of_code, base + home->address + home->size);
        }
        symbols_sort(symbols);
        tidy(&symbols, end_of_code);
    }
    return symbols;
}
