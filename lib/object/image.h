/*
 * An image that was in memory during part of a boot, and its functions, from symbols or from scanning its
 * code.
 */
#pragma once

#include "lib/code/epilogue.h"
#include "lib/object/pe.h"
#include "lib/util/alloc.h"
#include "lib/wire/format.h"

#define STILL_LOADED UINT64_MAX

struct function {
    uint32_t start;   /* offset in the image */
    bool used;        /* some sampled frame is in it */
    const char *name; /* NULL without symbols */
};

struct boot_image {
    uint64_t address, size;
    uint64_t loaded_ns, unloaded_ns;
    char *name;
    unsigned
        namesakes; /* other images that had its name first. If any, the name ends with "#" and a number */
    bool is_profiler;
    enum image_role role;
    uint8_t file_guid[16]; /* of its file in a firmware volume; else zeros */
    unsigned word_size;

    struct pe pe;          /* as loaded; zeroed if it is no PE image, or its bytes are gone */
    const struct pe *file; /* what it was loaded from, if that was seen */
    struct bytes code;
    uint32_t code_start;

    /* Unwind tables from outside the image. `find_rule` may be NULL. */
    struct return_rule (*find_rule)(void *tables, uint64_t address);
    void *tables;

    VECTOR(struct function) functions; /* sorted; found when first needed */
    bool used;
    uint64_t base;        /* its address in the capture */
    uint32_t fingerprint; /* once it is used */
};

static inline bool image_overlaps(const struct boot_image *image, uint64_t address, uint64_t size)
{
    return address < image->address + image->size && image->address < address + size;
}

/* `bytes` holds the image as loaded, and must outlive `image`. False if it is not a PE or TE image. */
bool image_set_pe(struct boot_image *image, const void *bytes, size_t size);

/* Whether it has that name, in either case, and but for the number that tells it from its namesakes. */
bool image_is_named(const struct boot_image *image, const char *name);

/* Whether they are two loads of one file, as far as what is left of them shows. */
bool image_is_same_file(const struct boot_image *a, const struct boot_image *b);

struct code image_code(const struct boot_image *image);

/* The code from `address` to its end; empty if that is not in the code. */
struct bytes image_code_at(const struct boot_image *image, uint64_t address);

/* The function that starts nearest below `address`; NULL outside the code. */
struct function *image_function(struct boot_image *image, uint64_t address);
uint64_t image_function_size(const struct boot_image *image, const struct function *function);
