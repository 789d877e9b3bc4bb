/* A file that may have the symbols of one of a boot's images. */
#pragma once

#include "host/symbols/map.h"
#include "lib/object/pe.h"
#include "lib/profile/profile.h"

/* How well a file matches what ran, from worst to best. */
enum match {
    MATCH_NONE,
    MATCH_OTHER_ARCHITECTURE,
    MATCH_OTHER_BUILD,
    MATCH_UNVERIFIED,
    MATCH_VERIFIED,
};

enum file_kind {
    KIND_ELF,
    KIND_PDB,
    KIND_PE,
    KIND_MAP,
};

struct candidate {
    const char *path;
    enum file_kind kind;
    uint16_t machine; /* as in a PE header; 0 if the file does not say */
    struct mapping file;
    struct elf elf;
    struct pe pe;
    struct link_map map;
    uint8_t guid[PE_GUID_BYTES];
    char build_id[BUILD_ID_TEXT_SIZE];
};

/* Call map_free() on `map` even after a failure. */
bool candidate_open(struct candidate *candidate, const char *path, struct text *error);

/* `*bias` becomes an address in the capture, minus that address in the file. */
enum match candidate_match(const struct candidate *candidate, const struct profile *profile,
                           const struct image *image, uint64_t *bias);

bool has_extension(const char *path, const char *extension);

/* Whether two names are the same up to their first dots. */
bool same_stem(const char *a, const char *b);
