/* Matches files that have symbols to the images of a capture. */
#pragma once

#include "host/symbols/debug_info.h"
#include "host/symbols/map.h"
#include "lib/job/settings.h"
#include "lib/profile/profile.h"

struct symbol_source {
    char *path;
    const struct image *image; /* NULL if it names whatever lies in its code, as a kernel's file does */
    uint64_t bias;             /* an address in the capture, minus that address in the file */
    bool verified;             /* known to be of the same build */
    bool is_kept;              /* it is the copy of a program that `record` keeps in the cache */
    bool decorates_c_names;    /* it is a 32-bit PE file */
    char *object;              /* what to give llvm-symbolizer; NULL for a map */
    struct link_map map;
    struct elf elf;
    struct debug_info *debug_info; /* NULL unless it is an ELF file */
};

typedef VECTOR(struct symbol_source) symbol_sources;

/*
 * Each path is a file, or for a boot also a folder to search. Files of another build are refused. For a
 * program's other images, finds the copies that `record` kept, and their detached debug files.
 */
enum status sources_find(symbol_sources *found, const struct profile *profile, const struct texts *paths);

/* The same, but it is an error to find none. */
enum status sources_require(symbol_sources *found, const struct profile *profile, const struct texts *paths);

bool source_holds(const struct symbol_source *source, const struct profile *profile, uint64_t address);

void sources_free(symbol_sources *found);
