/* Microsoft's "PE Format"; the PI specification, vol. 1, "TE Image". */
#include "lib/object/pe.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/util/alloc.h"

#define DOS_MAGIC          0x5A4DU
#define DOS_NEXT_HEADER    0x3CU
#define TE_MAGIC           0x5A56U
#define TE_HEADER_BYTES    40U
#define PE_SIGNATURE       0x4550U
#define COFF_HEADER_BYTES  24U /* with the signature */
#define PE32_MAGIC         0x10BU
#define PE32_PLUS_MAGIC    0x20BU
#define EXCEPTIONS_ENTRY   3U
#define DEBUG_ENTRY        6U
#define SECTION_BYTES      40U
#define SECTION_HAS_CODE   0x20000020U /* IMAGE_SCN_MEM_EXECUTE or IMAGE_SCN_CNT_CODE */
#define DEBUG_ENTRY_BYTES  28U
#define DEBUG_CODEVIEW     2U
#define SYMBOL_BYTES       18U
#define SYMBOL_INLINE_NAME 8U
#define CLASS_EXTERNAL     2U
#define CLASS_STATIC       3U
#define MAX_NAME           512U

struct pe_section {
    uint32_t address, size, offset, file_size, flags;
};

static uint32_t field(struct bytes bytes, uint64_t offset, unsigned size)
{
    return (uint32_t)bytes_field(bytes, offset, size);
}

static struct bytes whole(const struct pe *pe)
{
    return bytes_over(pe->bytes, pe->size);
}

static size_t section_count(const struct pe *pe)
{
    return bytes_left(&pe->sections) / SECTION_BYTES;
}

static struct pe_section section_at(const struct pe *pe, size_t index)
{
    struct bytes header = bytes_part(pe->sections, index * SECTION_BYTES, SECTION_BYTES);
    uint32_t size = field(header, 8, 4), file_size = field(header, 16, 4);
    return (struct pe_section){field(header, 12, 4), size ? size : file_size, field(header, 20, 4), file_size,
                               field(header, 36, 4)};
}

static struct pe_range directory(struct bytes entries, size_t index)
{
    return (struct pe_range){field(entries, 8 * index, 4), field(entries, 8 * index + 4, 4)};
}

static bool read_te_header(struct pe *pe, struct text *error)
{
    struct bytes header = bytes_part(whole(pe), 0, TE_HEADER_BYTES);
    if (field(header, 6, 2) < TE_HEADER_BYTES)
        return text_fail(error, "its TE header is cut short or corrupt");
    pe->machine = (uint16_t)field(header, 2, 2);
    pe->subsystem = (uint16_t)field(header, 5, 1);
    pe->stripped = field(header, 6, 2) - TE_HEADER_BYTES;
    pe->entry = field(header, 8, 4);
    pe->debug = directory(bytes_part(header, 32, 8), 0);
    pe->sections = bytes_part(whole(pe), TE_HEADER_BYTES, bytes_field(header, 4, 1) * SECTION_BYTES);
    return true;
}

static bool read_pe_headers(struct pe *pe, struct text *error)
{
    uint64_t start = field(whole(pe), DOS_NEXT_HEADER, 4);
    struct bytes coff = bytes_part(whole(pe), start, COFF_HEADER_BYTES);
    struct bytes optional = bytes_part(whole(pe), start + COFF_HEADER_BYTES, field(coff, 20, 2));
    uint32_t magic = field(optional, 0, 2);
    if (field(coff, 0, 4) != PE_SIGNATURE || (magic != PE32_MAGIC && magic != PE32_PLUS_MAGIC))
        return text_fail(error, "its PE header is cut short or corrupt");

    uint64_t count_at = magic == PE32_MAGIC ? 92 : 108;
    struct bytes directories = bytes_part(optional, count_at + 4, 8 * bytes_field(optional, count_at, 4));
    pe->machine = (uint16_t)field(coff, 4, 2);
    pe->timestamp = field(coff, 8, 4);
    pe->symbol_offset = field(coff, 12, 4);
    pe->symbol_count = pe->symbol_offset ? field(coff, 16, 4) : 0;
    pe->entry = field(optional, 16, 4);
    pe->preferred_base = magic == PE32_MAGIC ? field(optional, 28, 4) : bytes_field(optional, 24, 8);
    pe->image_size = field(optional, 56, 4);
    pe->subsystem = (uint16_t)field(optional, 68, 2);
    pe->exceptions = directory(directories, EXCEPTIONS_ENTRY);
    pe->debug = directory(directories, DEBUG_ENTRY);
    pe->sections = bytes_part(whole(pe), start + COFF_HEADER_BYTES + bytes_left(&optional),
                              bytes_field(coff, 6, 2) * SECTION_BYTES);
    return true;
}

static bool read_sections(struct pe *pe, struct text *error)
{
    if (pe->sections.overrun)
        return text_fail(error, "its section table is cut short");
    for (size_t i = 0; i < section_count(pe); i++) {
        struct pe_section section = section_at(pe, i);
        if (section.address < pe->stripped || section.size > UINT32_MAX - section.address)
            return text_fail(error, "a section lies outside the image");
        if (pe->layout == PE_FILE && section.file_size &&
            bytes_part(whole(pe), (uint64_t)section.offset - pe->stripped, section.file_size).overrun)
            return text_fail(error, "it ends inside a section");
        pe->image_size = (uint32_t)max_u64(pe->image_size, section.address + section.size);
        if (section.flags & SECTION_HAS_CODE && section.size > pe->code.size)
            pe->code = (struct pe_range){section.address, section.size};
    }
    return pe->code.size || text_fail(error, "it has no code");
}

bool pe_parse(struct pe *pe, const void *bytes, size_t size, enum pe_layout layout, struct text *error)
{
    *pe = (struct pe){.bytes = bytes, .size = size, .layout = layout};
    uint32_t magic = field(whole(pe), 0, 2);
    if (magic != DOS_MAGIC && magic != TE_MAGIC)
        return text_fail(error, "it has no PE or TE header");
    bool has_headers = magic == TE_MAGIC ? read_te_header(pe, error) : read_pe_headers(pe, error);
    return has_headers && read_sections(pe, error);
}

struct bytes pe_at(const struct pe *pe, struct pe_range range)
{
    uint64_t offset = pe->layout == PE_LOADED ? range.address : UINT64_MAX;
    for (size_t i = 0; pe->layout == PE_FILE && i < section_count(pe); i++) {
        struct pe_section section = section_at(pe, i);
        if (range.address - section.address < section.file_size)
            offset = (uint64_t)section.offset + (range.address - section.address);
    }
    return bytes_part(whole(pe), offset - pe->stripped, range.size);
}

bool pe_same_layout(const struct pe *a, const struct pe *b)
{
    return a->entry == b->entry && a->timestamp == b->timestamp && section_count(a) == section_count(b) &&
           memcmp(a->sections.next, b->sections.next, bytes_left(&a->sections)) == 0;
}

void pe_format_guid(const uint8_t guid[PE_GUID_BYTES], char text[BUILD_ID_TEXT_SIZE])
{
    for (size_t i = 0; i < PE_GUID_BYTES; i++)
        snprintf(text + 2 * i, 3, "%02x", guid[i]);
    if (!text[strspn(text, "0")])
        *text = '\0';
}

/* The file name without folders or extension. The path may use backslashes, and may lack its NUL. */
static void take_stem(struct bytes path, char *name, size_t capacity)
{
    const uint8_t *start = path.next, *dot = NULL, *end = start;
    for (; end < path.end && *end; end++) {
        if (*end == '/' || *end == '\\')
            start = end + 1;
        if (*end == '.')
            dot = end;
    }
    end = dot && dot > start ? dot : end;
    size_t length = min_u64((size_t)(end - start), capacity - 1);
    memcpy(name, start, length);
    name[length] = '\0';
}

struct pe_identity pe_identify(const struct pe *pe)
{
    struct pe_identity identity = {0};
    struct bytes entries = pe_at(pe, pe->debug);
    while (bytes_left(&entries) >= DEBUG_ENTRY_BYTES) {
        struct bytes entry = bytes_over(bytes_take(&entries, DEBUG_ENTRY_BYTES), DEBUG_ENTRY_BYTES);
        struct bytes data = pe_at(pe, (struct pe_range){field(entry, 20, 4), field(entry, 16, 4)});
        if (field(entry, 12, 4) != DEBUG_CODEVIEW || bytes_left(&data) < 4)
            continue;
        /* RSDS entries have a GUID. NB10 entries, which edk2 writes for images built by GCC, do not. */
        bool has_guid = memcmp(data.next, "RSDS", 4) == 0;
        const uint8_t *header = bytes_take(&data, has_guid ? 24 : 16);
        if (header && has_guid)
            pe_format_guid(header + 4, identity.build_id);
        take_stem(data, identity.name, sizeof identity.name);
    }
    return identity;
}

static char *symbol_name(struct bytes entry, struct bytes strings)
{
    struct bytes name = bytes_part(entry, 0, SYMBOL_INLINE_NAME);
    if (!field(entry, 0, 4)) {
        name = strings;
        bytes_take(&name, field(entry, 4, 4));
    }
    size_t limit = min_u64(bytes_left(&name), MAX_NAME);
    if (!limit || !*name.next || *name.next == '.')
        return NULL;
    return memcpy(allocate(limit + 1, 1), name.next, strnlen((const char *)name.next, limit));
}

struct symbols pe_symbols(const struct pe *pe)
{
    struct bytes strings = whole(pe);
    uint64_t table_size = pe->layout == PE_FILE ? (uint64_t)pe->symbol_count * SYMBOL_BYTES : 0;
    struct bytes table = bytes_part(strings, pe->symbol_offset, table_size);
    struct symbols symbols = {.items = allocate(bytes_left(&table) / SYMBOL_BYTES, sizeof *symbols.items)};
    bytes_take(&strings, pe->symbol_offset + table_size);

    while (bytes_left(&table)) {
        struct bytes entry = bytes_over(bytes_take(&table, SYMBOL_BYTES), SYMBOL_BYTES);
        bytes_take(&table, bytes_field(entry, 17, 1) * SYMBOL_BYTES); /* its auxiliary records */
        uint32_t section = field(entry, 12, 2), class = field(entry, 16, 1);
        if (!section || section > section_count(pe) || (class != CLASS_EXTERNAL && class != CLASS_STATIC))
            continue;
        uint32_t address = section_at(pe, section - 1).address + field(entry, 8, 4);
        char *name = address - pe->code.address < pe->code.size ? symbol_name(entry, strings) : NULL;
        if (name)
            symbols.items[symbols.count++] = (struct symbol){address, 0, name};
    }
    return symbols;
}
