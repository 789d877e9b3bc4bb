/* The map files of Microsoft's linker and of lld-link. */
#pragma once

#include "host/system/files.h"
#include "lib/object/symbols.h"

struct link_map {
    char module[64];
    uint64_t timestamp;
    struct symbols symbols; /* in order, from the image's base. All of it is from malloc */
};

/* Returns NULL, or what is wrong. Functions that were folded into one get one name: "a = b". */
const char *map_read(struct link_map *map, struct mapping file);

void map_free(struct link_map *map);
