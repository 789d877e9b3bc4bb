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

    struct recording recording = {0};
    struct boot_image *image = recording_add_image(&recording, BASE, size + 1, format_string("image"), 0);
    if (image_set_pe(image, bytes, size)) {
        image->file = is_file ? &file : NULL;
        pe_identify(&image->pe);
        struct snapshot snapshot = {.at = {BASE + image->pe.entry, BASE, BASE + 64},
                                    .stack =
                                        bytes_over(bytes, size < SNAPSHOT_BYTES ? size : SNAPSHOT_BYTES)};
        if (!unwind(&recording, &snapshot))
            abort();
    }
    recording_free(&recording);
    return 0;
}
