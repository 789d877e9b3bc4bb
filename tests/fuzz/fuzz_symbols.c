/* Any bytes as an ELF file, a PDB, a linker map, and the call frame instructions of an .eh_frame entry. */
#include <stdlib.h>
#include <string.h>

#include "host/symbols/map.h"
#include "host/symbols/pdb.h"
#include "lib/base/assert.h"
#include "lib/code/eh_frame.h"
#include "lib/object/symbols.h"
#include "lib/object/twins.h"
#include "lib/util/alloc.h"

#define FUNCTION_OFFSET 0x100000
#define FUNCTION_BYTES  0x1000U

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

/* The reader trusts the table and the entry's length, so only what follows them is fuzzed. */
static void read_eh_frame(const uint8_t *bytes, size_t size)
{
    struct frames {
        uint8_t encodings[4];
        uint32_t eh_frame, count, entry_function, entry_fde;
        uint32_t length, cie, function, function_size;
        uint8_t instructions[];
    } *frames = allocate(sizeof *frames + size, 1);
    *frames = (struct frames){
        .encodings = {1, 0x1B, 0x03, 0x3B}, /* as GNU ld writes them */
        .count = 1,
        .entry_function = FUNCTION_OFFSET,
        .entry_fde = offsetof(struct frames, length),
        .length = (uint32_t)(sizeof *frames - offsetof(struct frames, cie) + size),
        .function_size = FUNCTION_BYTES,
    };
    memcpy(frames->instructions, bytes, size);
    const uintptr_t function = (uintptr_t)frames + FUNCTION_OFFSET;
    ASSERT(eh_frame_return_offset(frames, function) >= EH_FRAME_ELSEWHERE);
    ASSERT(eh_frame_return_offset(frames, function + FUNCTION_BYTES - 1) >= EH_FRAME_ELSEWHERE);
    ASSERT(eh_frame_return_offset(frames, function + FUNCTION_BYTES) == EH_FRAME_UNKNOWN);
    free(frames);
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
