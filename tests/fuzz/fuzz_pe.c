/* Any bytes as a PE or TE image, in both layouts: headers, names, symbols, functions and unwind data. */
#include <stdlib.h>

#include "lib/unwind/unwind.h"

#define BASE 0x100000U

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct pe file;
    bool is_file = pe_parse(&file, bytes, size, PE_FILE, NULL);
    if (is_file) {
        pe_identify(&file);
        code_fingerprint(pe_at(&file, file.code));
        if (!pe_same_layout(&file, &file))
            abort();
    }

    struct image_map map = {0};
    struct unwinder *unwinder = allocate(1, sizeof *unwinder);
    struct boot_image *image = image_map_add(&map, BASE, size + 1, format_string("image"), 0);
    if (image_set_pe(image, bytes, size)) {
        image->file = is_file ? &file : NULL;
        pe_identify(&image->pe);
        const struct snapshot snapshot = {
            .at = {BASE + image->pe.entry, BASE, BASE + 64},
            .stack = bytes_over(bytes, size < SNAPSHOT_BYTES ? size : SNAPSHOT_BYTES)};
        unwind(unwinder, &map, &snapshot);
        if (!unwinder->depth)
            abort();
    }
    free(unwinder);
    image_map_free(&map);
    return 0;
}
