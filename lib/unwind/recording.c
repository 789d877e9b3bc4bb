#include "lib/unwind/recording.h"

#include <stdlib.h>

#include "lib/base/bits.h"

#define PAGE_SHIFT 12U

static size_t page_bit(uint64_t address)
{
    return address >> PAGE_SHIFT & low_bits(RECORDING_PAGE_BITS);
}

struct boot_image *recording_add_image(struct recording *recording, uint64_t address, uint64_t size,
                                       char *name, uint64_t time_ns)
{
    for (size_t i = 0; i < recording->images.count; i++) {
        struct boot_image *old = recording->images.items[i];
        if (image_overlaps(old, address, size))
            old->unloaded_ns = min_u64(old->unloaded_ns, time_ns);
    }
    if (!recording->images.count) {
        recording->page_has_image = allocate(BIT64(RECORDING_PAGE_BITS) / 8, 1);
        recording->rules = allocate(KNOWN_RULES, sizeof *recording->rules);
    }
    for (uint64_t page = address >> PAGE_SHIFT; page <= (address + size - 1) >> PAGE_SHIFT; page++)
        recording->page_has_image[page_bit(page << PAGE_SHIFT) / 8] |= (uint8_t)BIT64(page % 8);

    struct boot_image *image = allocate(1, sizeof *image);
    *image = (struct boot_image){address, size, time_ns, STILL_LOADED, name, .word_size = 8};
    *vector_add(&recording->images) = image;
    return image;
}

static bool holds(const struct boot_image *image, uint64_t address, uint64_t time_ns)
{
    return address - image->address < image->size && image->loaded_ns <= time_ns &&
           time_ns < image->unloaded_ns;
}

struct boot_image *recording_image(struct recording *recording, uint64_t address, uint64_t time_ns)
{
    size_t bit = page_bit(address);
    if (!recording->page_has_image || !(recording->page_has_image[bit / 8] >> bit % 8 & 1))
        return NULL;
    struct boot_image **recent = &recording->recent[bit % LENGTH(recording->recent)];
    if (*recent && holds(*recent, address, time_ns))
        return *recent;
    for (size_t i = recording->images.count; i--;)
        if (holds(recording->images.items[i], address, time_ns))
            return *recent = recording->images.items[i];
    return NULL;
}

static uint32_t *find_slot(const struct recording *recording, const struct boot_frame *wanted)
{
    for (size_t slot = (wanted->address * 31 + wanted->caller) * UINT64_C(0x9E3779B97F4A7C15) >> 32;;
         slot++) {
        uint32_t *number = &recording->frame_table[slot & (recording->frame_table_size - 1)];
        const struct boot_frame *frame = *number ? &recording->frames.items[*number - 1] : NULL;
        if (!frame || (frame->address == wanted->address && frame->caller == wanted->caller &&
                       frame->image == wanted->image && frame->inferred == wanted->inferred))
            return number;
    }
}

uint32_t recording_frame(struct recording *recording, struct boot_frame frame)
{
    if (2 * recording->frames.count >= recording->frame_table_size) {
        free(recording->frame_table);
        recording->frame_table_size = max_u64(4 * recording->frame_table_size, 1024);
        recording->frame_table = allocate(recording->frame_table_size, sizeof *recording->frame_table);
        for (uint32_t i = 0; i < recording->frames.count; i++)
            *find_slot(recording, &recording->frames.items[i]) = i + 1;
    }
    uint32_t *number = find_slot(recording, &frame);
    if (!*number) {
        *vector_add(&recording->frames) = frame;
        *number = (uint32_t)recording->frames.count;
    }
    return *number;
}

void recording_free(struct recording *recording)
{
    for (size_t i = 0; i < recording->images.count; i++) {
        struct boot_image *image = recording->images.items[i];
        for (size_t j = 0; j < image->functions.count; j++)
            free((char *)image->functions.items[j].name);
        free(image->functions.items);
        free(image->name);
        free(image);
    }
    free(recording->images.items);
    free(recording->frames.items);
    free(recording->samples.items);
    free(recording->frame_table);
    free(recording->page_has_image);
    free(recording->rules);
}
