#include "dxe/past_memory.h"

#include <string.h>

#include "arch/x86/io.h"
#include "boot/hooks/resident.h"
#include "lib/waits/page_walk.h"

#define COMPARED_BYTES 256U
#define KNOWN_PAGES    61U

static struct image_map *map;

/* To the end of the page. Free memory and guard pages may be unmapped. */
static struct bytes mapped_ram(uint64_t address)
{
    static uint64_t known[KNOWN_PAGES];
    const uint64_t page = align_down(address, PAGE_BYTES);
    uint64_t *slot = &known[page / PAGE_BYTES % KNOWN_PAGES];
    if (!page || (*slot != page && (!resident_ram.at(resident_ram.context, page).next ||
                                    page_walk(&resident_ram, cr3_read(), cr4_read(), page) != page)))
        return (struct bytes){0};
    *slot = page;
    return bytes_over((const void *)address, page + PAGE_BYTES - address);
}

/* If so, its variables are better than those of our copy, which may be from before it ran. */
static bool is_in_place(const struct boot_image *image)
{
    static const struct boot_image *last;
    static bool last_is;
    if (image != last) {
        const struct bytes now = mapped_ram(image->address + image->code_start);
        const size_t size = min_u64(min_u64(bytes_left(&now), bytes_left(&image->code)), COMPARED_BYTES);
        last = image;
        last_is = size && memcmp(now.next, image->code.next, size) == 0;
    }
    return last_is;
}

static struct bytes memory_at(const void *context, uint64_t address)
{
    const struct cause_finder *finder = context;
    const struct boot_image *image = image_map_find(map, address, finder->snapshot->time_ns);
    if (!image)
        return mapped_ram(address);
    const struct bytes code = image_code_at(image, address);
    if (bytes_left(&code))
        return code;
    const uint64_t offset = address - image->address;
    return is_in_place(image)
               ? mapped_ram(address)
               : bytes_part(bytes_over(image->pe.bytes, image->pe.size), offset, image->pe.size - offset);
}

struct memory past_memory(struct image_map *images, const struct cause_finder *finder)
{
    map = images;
    return (struct memory){memory_at, finder};
}
