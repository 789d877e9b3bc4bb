#include "lib/unwind/image_map.h"

#include <stdlib.h>

#include "lib/base/bits.h"

#define PAGE_SHIFT      12U
#define PAGE_TABLE_BITS 20U

static size_t page_bit(uint64_t address)
{
    return address >> PAGE_SHIFT & low_bits(PAGE_TABLE_BITS);
}

struct boot_image *image_map_add(struct image_map *map, uint64_t address, uint64_t size, char *name,
                                 uint64_t time_ns)
{
    for (size_t i = 0; i < map->images.count; i++) {
        struct boot_image *old = map->images.items[i];
        if (image_overlaps(old, address, size))
            old->unloaded_ns = min_u64(old->unloaded_ns, time_ns);
    }
    if (!map->page_has_image)
        map->page_has_image = allocate(BIT64(PAGE_TABLE_BITS) / 8, 1);
    for (uint64_t page = address >> PAGE_SHIFT; page <= (address + size - 1) >> PAGE_SHIFT; page++)
        map->page_has_image[page_bit(page << PAGE_SHIFT) / 8] |= (uint8_t)BIT64(page % 8);

    struct boot_image *image = allocate(1, sizeof *image);
    *image = (struct boot_image){address, size, time_ns, STILL_LOADED, name, .word_size = 8};
    *vector_add(&map->images) = image;
    return image;
}

static bool holds(const struct boot_image *image, uint64_t address, uint64_t time_ns)
{
    return address - image->address < image->size && image->loaded_ns <= time_ns &&
           time_ns < image->unloaded_ns;
}

struct boot_image *image_map_find(struct image_map *map, uint64_t address, uint64_t time_ns)
{
    size_t bit = page_bit(address);
    if (!map->page_has_image || !(map->page_has_image[bit / 8] >> bit % 8 & 1))
        return NULL;
    struct boot_image **recent = &map->recent[bit % LENGTH(map->recent)];
    if (*recent && holds(*recent, address, time_ns))
        return *recent;
    for (size_t i = map->images.count; i--;)
        if (holds(map->images.items[i], address, time_ns))
            return *recent = map->images.items[i];
    return NULL;
}

void image_map_free(struct image_map *map)
{
    for (size_t i = 0; i < map->images.count; i++) {
        struct boot_image *image = map->images.items[i];
        for (size_t j = 0; j < image->functions.count; j++)
            free((char *)image->functions.items[j].name);
        free(image->functions.items);
        free(image->name);
        free(image);
    }
    free(map->images.items);
    free(map->page_has_image);
}
