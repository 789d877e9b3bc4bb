/* Which files have the symbols of which of a capture's images. */
#pragma once

#include "host/symbols/map.h"
#include "lib/profile/profile.h"

struct source {
    char *path;
    const struct image *image; /* NULL if the capture's addresses are the file's own, as a kernel's are */
    uint64_t bias;             /* an address in the capture, less the same in the file */
    bool verified;             /* known to be of the same build */
    char *object;              /* what to give llvm-symbolizer; NULL for a map */
    struct link_map map;
};

typedef VECTOR(struct source) sources;

/* `path` is a file, or for a boot also a folder to search. Files of another build are refused. */
enum status sources_find(sources *found, const struct profile *profile, const char *path);

/* The same, or with no `path` the program that `record` kept. */
enum status sources_find_or_kept(sources *found, const struct profile *profile, const char *path);

void sources_free(sources *found);
