/* Matches files that have symbols to the images of a capture. */
#pragma once

#include "host/symbols/map.h"
#include "lib/job/settings.h"
#include "lib/profile/profile.h"

struct symbol_source {
    char *path;
    const struct image *image; /* NULL if the capture's addresses are the file's own, as a kernel's are */
    uint64_t bias;             /* an address in the capture, minus that address in the file */
    bool verified;             /* known to be of the same build */
    bool decorates_c_names;    /* it is a 32-bit PE file */
    char *object;              /* what to give llvm-symbolizer; NULL for a map */
    struct link_map map;
};

typedef VECTOR(struct symbol_source) symbol_sources;

/* `path` is a file, or for a boot also a folder to search. Files of another build are refused. */
enum status sources_find(symbol_sources *found, const struct profile *profile, const struct texts *paths);

/* The same, but a NULL `path` means the copy of the program that `record` kept in the cache. */
enum status sources_find_or_kept(symbol_sources *found, const struct profile *profile,
                                 const struct texts *paths);

void sources_free(symbol_sources *found);
