#include "lib/object/elf.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/base/bytes.h"

#define NOTE_BUILD_ID 3U

const void *elf_range(const struct elf *elf, uint64_t offset, uint64_t size, size_t alignment)
{
    return offset <= elf->size && size <= elf->size - offset && offset % alignment == 0 ? elf->bytes + offset
                                                                                        : NULL;
}

bool elf_open(struct elf *elf, const void *bytes, size_t size)
{
    const struct elf_header *header = bytes;
    *elf = (struct elf){.bytes = bytes, .size = size, .header = header};
    if (size < sizeof *header || memcmp(header->identity, "\177ELF\2\1", 6) != 0)
        return false;
    elf->segments = elf_range(elf, header->segments, header->segment_count * sizeof *elf->segments, 8);
    elf->sections = elf_range(elf, header->sections, header->section_count * sizeof *elf->sections, 8);
    return elf->segments && elf->sections;
}

const struct elf_segment *elf_find_segment(const struct elf *elf, uint32_t type)
{
    for (unsigned i = 0; i < elf->header->segment_count; i++)
        if (elf->segments[i].type == type)
            return &elf->segments[i];
    return NULL;
}

void elf_build_id(const struct elf *elf, char text[BUILD_ID_TEXT_SIZE])
{
    text[0] = '\0';
    for (unsigned i = 0; i < elf->header->section_count; i++) {
        const struct elf_section *section = &elf->sections[i];
        const uint8_t *start = elf_range(elf, section->offset, section->size, 1);
        if (section->type != SECTION_NOTE || !start)
            continue;
        for (struct bytes notes = {start, start + section->size, false}; bytes_left(&notes);) {
            uint64_t name_size = bytes_fixed(&notes, 4);
            uint64_t size = bytes_fixed(&notes, 4);
            uint64_t type = bytes_fixed(&notes, 4);
            const uint8_t *name = bytes_take(&notes, align_up(name_size, 4));
            const uint8_t *id = bytes_take(&notes, align_up(size, 4));
            if (!name || !id || type != NOTE_BUILD_ID || name_size != 4 || memcmp(name, "GNU", 4) != 0)
                continue;
            for (size_t byte = 0; byte < size && byte < BUILD_ID_TEXT_SIZE / 2; byte++)
                snprintf(text + 2 * byte, 3, "%02x", id[byte]);
        }
    }
}
