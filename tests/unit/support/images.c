#include "tests/unit/support/images.h"

#include <string.h>

void put(uint8_t *bytes, size_t offset, uint64_t value, unsigned size)
{
    memcpy(bytes + offset, &value, size);
}

void make_pe(uint8_t image[IMAGE_BYTES])
{
    memset(image, 0, IMAGE_BYTES);
    memset(image + IMAGE_CODE, 0xCC, IMAGE_DATA - IMAGE_CODE);
    put(image, 0, 0x5A4D, 2);
    put(image, 0x3C, IMAGE_COFF, 4);
    put(image, IMAGE_COFF, 0x0002866400004550, 8);
    put(image, IMAGE_COFF + 20, IMAGE_SECTIONS - IMAGE_OPTIONAL, 2);
    put(image, IMAGE_OPTIONAL, 0x20B, 2);
    put(image, IMAGE_OPTIONAL + 16, IMAGE_CODE, 4);
    put(image, IMAGE_OPTIONAL + 56, IMAGE_BYTES, 4);
    put(image, IMAGE_OPTIONAL + 108, 16, 4);
    for (size_t i = 0; i < 2; i++) {
        uint8_t *section = image + IMAGE_SECTIONS + 40 * i;
        uint64_t size_and_place = (uint64_t)(i ? IMAGE_DATA : IMAGE_CODE) << 32 | 0x200;
        put(section, 8, size_and_place, 8);
        put(section, 16, size_and_place, 8);
        put(section, 36, i ? 0xC0000040 : 0x60000020, 4);
    }
}

uint8_t *convert_to_te(uint8_t image[IMAGE_BYTES])
{
    uint8_t header[40] = {'V', 'Z', 0x64, 0x86, 2, 11};
    put(header, 6, IMAGE_SECTIONS, 2);
    put(header, 8, IMAGE_CODE, 4);
    memcpy(header + 32, image + IMAGE_DEBUG, 8);
    memset(image, 0, TE_STRIPPED);
    return memcpy(image + TE_STRIPPED, header, sizeof header);
}

void put_call(uint8_t *image, uint32_t site, uint32_t target)
{
    image[site] = 0xE8;
    put(image, site + 1, target - site - 5, 4);
}
