/* Any bytes as an ELF file, a PDB, a linker map, and an .eh_frame section. */
#include <stdlib.h>
#include <string.h>

#include "host/symbols/map.h"
#include "host/symbols/pdb.h"
#include "lib/base/assert.h"
#include "lib/code/eh_frame.h"
#include "lib/object/symbols.h"
#include "lib/object/twins.h"
#include "lib/util/alloc.h"

#define SECTION_ADDRESS 0x100000U

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* What the reports rely on: the symbols are in order, and each is found at its own address. */
static void check_symbols(struct symbols symbols)
{
    for (size_t i = 0; i < symbols.count; i++) {
        const struct symbol *symbol = &symbols.items[i];

        ASSERT(i == 0 || symbol[-1].address < symbol->address);
        ASSERT(!symbol->size || symbols_find(symbols, symbol->address) == symbol);
    }
}

static void read_elf(const uint8_t *bytes, size_t size)
{
    struct elf elf;
    char build_id[BUILD_ID_TEXT_SIZE];
    if (!elf_open(&elf, bytes, size))
        return;
    elf_find_phdr(&elf, PT_GNU_EH_FRAME);
    elf_build_id(&elf, build_id);
    ASSERT(!build_id[strspn(build_id, "0123456789abcdef")]);
    struct symbols symbols = symbols_from_elf(&elf, 0);
    check_symbols(symbols);
    for (size_t i = 0; i < symbols.count; i++) {
        ASSERT(strchr(symbols.items[i].name, 0) < (const char *)bytes + size);
        const struct twins twins = twins_find(&elf, symbols.items[i].name, symbols.items[i].address);
        free(twins_name(&twins, symbols.items[i].name));
        free(twins.all.items);
    }
    free(symbols.items);
}

static void read_map(struct mapping file)
{
    struct link_map map;
    if (map_read(&map, file, NULL)) {
        ASSERT(map.symbols.count);
        check_symbols(map.symbols);
    }
    map_free(&map);
}

static void read_eh_frame(const uint8_t *bytes, size_t size)
{
    const struct code section = {bytes_over(bytes, size), SECTION_ADDRESS, sizeof(uint64_t)};
    struct eh_frame_entry *entries = allocate(eh_frame_list(section, NULL), sizeof *entries);
    const size_t count = eh_frame_list(section, entries);
    struct cfi_rule rule;
    for (size_t i = 0; i < count; i++) {
        const struct eh_frame table = {section, &entries[i], 1, SECTION_ADDRESS};
        uint64_t start, length;
        if (eh_frame_function(&table, SECTION_ADDRESS + (uint64_t)entries[i].function, &start, &length) &&
            eh_frame_rule(&table, start + length - 1, &rule))
            ASSERT(rule.cfa.base <= CFI_UNKNOWN && rule.cfa.base != CFI_CFA);
    }
    free(entries);
    const struct eh_frame indexed = eh_frame_open(section, SECTION_ADDRESS);
    eh_frame_rule(&indexed, SECTION_ADDRESS, &rule);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    uint8_t guid[PE_GUID_BYTES];
    read_elf(bytes, size);
    pdb_identify((struct mapping){bytes, size}, guid, &(uint16_t){0}, NULL);
    read_map((struct mapping){bytes, size});
    read_eh_frame(bytes, size);
    return 0;
}
