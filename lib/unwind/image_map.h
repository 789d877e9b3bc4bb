/* Which image was at an address at a given time of a boot. Times are since reset. */
#pragma once

#include "lib/object/image.h"

/* Starts out zeroed. */
struct image_map {
    VECTOR(struct boot_image *) images;

    /* Most words of a stack point at no image, and the rest at a few. These two make that quick to tell. */
    uint8_t *page_has_image; /* a bit for each page, whose number is taken modulo the table's size */
    struct boot_image *recent[256];
};

/* Takes `name`, which is from malloc. Images that the new one overlaps count as unloaded from then on. */
struct boot_image *image_map_add(struct image_map *map, uint64_t address, uint64_t size, char *name,
                                 uint64_t time_ns);

/* NULL if there was none. */
struct boot_image *image_map_find(struct image_map *map, uint64_t address, uint64_t time_ns);

void image_map_free(struct image_map *map);
