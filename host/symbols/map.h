/* The map files of Microsoft's linker and of lld-link. */
#pragma once

#include "host/system/files.h"
#include "lib/base/text.h"
#include "lib/object/symbols.h"

struct link_map {
    char module[64];
    uint64_t timestamp;
    struct symbols symbols; /* sorted, and relative to the image's base */
    struct symbols files;   /* of each symbol, a byte long and with the object file for its name */
    bool is_32_bit;         /* false also if the map does not show it */
};

/*
 * Identical functions that the linker folded into one get one name, "a = b". Call map_free() even after a
 * failure. `error` may be NULL.
 */
bool map_read(struct link_map *map, struct mapping file, struct text *error);

void map_free(struct link_map *map);
