/* The PI specification, vol. 3, "Firmware Storage Code Definitions". */
#include "lib/object/volume.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/object/image.h"

#define VOLUME_LENGTH          32U
#define VOLUME_SIGNATURE       40U
#define VOLUME_HEADER_LENGTH   48U
#define FILE_TYPE              18U
#define FILE_ATTRIBUTES        19U
#define FILE_IS_LARGE          1U
#define FILE_SIZE              20U
#define FILE_HEADER_BYTES      24U
#define SECTION_HEADER_BYTES   4U
#define SECTION_PE32           0x10U
#define SECTION_TE             0x12U
#define SECTION_USER_INTERFACE 0x15U

/*
 * Consumes a file or a section, and the padding after it. `*body` gets what follows its header. Returns false
 * at the end, or if the size is impossible.
 */
static bool take_item(struct bytes *rest, uint64_t size, uint64_t header_size, uint64_t alignment,
                      struct bytes *body)
{
    *body = bytes_part(*rest, header_size, size - header_size);
    bytes_take(rest, min_u64(align_up(size, alignment), bytes_left(rest)));
    return !body->overrun;
}

static bool is_same_code(struct bytes section, const struct pe *image)
{
    struct pe file;
    return pe_parse(&file, section.next, bytes_left(&section), PE_FILE, NULL) &&
           pe_same_layout(&file, image) &&
           code_fingerprint(pe_at(&file, file.code)) == code_fingerprint(pe_at(image, image->code));
}

static bool search_file(struct bytes header, struct bytes sections, const struct pe *image,
                        struct ffs_file *module)
{
    bool found = false;
    struct bytes name = {0}, body;
    for (;;) {
        const uint64_t size = bytes_field(sections, 0, 3), type = bytes_field(sections, 3, 1);
        if (!take_item(&sections, size, SECTION_HEADER_BYTES, 4, &body))
            break;
        if (type == SECTION_PE32 || type == SECTION_TE)
            found |= is_same_code(body, image);
        else if (type == SECTION_USER_INTERFACE)
            name = body;
    }
    if (!found)
        return false;

    *module = (struct ffs_file){.type = (unsigned)bytes_field(header, FILE_TYPE, 1)};
    for (size_t i = 0; i + 1 < sizeof module->name; i++)
        module->name[i] = (char)(bytes_fixed(&name, 2) & 0x7F);
    if (!*module->name)
        snprintf(module->name, sizeof module->name, "%08lX-%04lX-%04lX", bytes_field(header, 0, 4),
                 bytes_field(header, 4, 2), bytes_field(header, 6, 2));
    return true;
}

static bool search_volume(struct bytes files, const struct pe *image, struct ffs_file *module)
{
    for (;;) {
        struct bytes header = files, sections;
        bool large = bytes_field(header, FILE_ATTRIBUTES, 1) & FILE_IS_LARGE;
        uint64_t size = large ? bytes_field(header, FILE_HEADER_BYTES, 8) : bytes_field(header, FILE_SIZE, 3);
        if (!take_item(&files, size, FILE_HEADER_BYTES + (large ? 8 : 0), 8, &sections))
            return false;
        if (search_file(header, sections, image, module))
            return true;
    }
}

bool volume_is_in(struct bytes region)
{
    return bytes_left(&region) && memmem(region.next, bytes_left(&region), "_FVH", 4);
}

bool volume_find_file(struct bytes region, const struct pe *image, struct ffs_file *module)
{
    for (size_t at = VOLUME_SIGNATURE; at < bytes_left(&region); at++) {
        const uint8_t *signature = memmem(region.next + at, bytes_left(&region) - at, "_FVH", 4);
        if (!signature)
            break;
        at = (size_t)(signature - region.next);
        struct bytes volume = {signature - VOLUME_SIGNATURE, region.end, false};
        volume = bytes_over(volume.next, min_u64(bytes_field(volume, VOLUME_LENGTH, 8), bytes_left(&volume)));
        bytes_take(&volume, align_up(bytes_field(volume, VOLUME_HEADER_LENGTH, 2), 8));
        if (search_volume(volume, image, module))
            return true;
    }
    return false;
}
