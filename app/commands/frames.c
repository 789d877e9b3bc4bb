#include "app/commands/frames.h"

#include <stdlib.h>
#include <string.h>

#include "app/program/loader.h"
#include "lib/object/twins.h"
#include "runtime/machine.h"

#define OWN_IMAGE MAX_CODE_IMAGES

struct frame_namer {
    struct encoder *encoder;
    struct code_images *images;
    bool is_sent[OWN_IMAGE + 1];
    VECTOR(uint64_t) functions; /* the addresses of those that are sent, in order */
};

/* False if it has been sent before. */
static bool note_function(struct frame_namer *namer, uint64_t address)
{
    size_t low = 0;
    for (size_t high = namer->functions.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (namer->functions.items[middle] == address)
            return false;
        if (namer->functions.items[middle] < address)
            low = middle + 1;
        else
            high = middle;
    }
    const uint64_t *last = vector_add(&namer->functions);
    uint64_t *place = &namer->functions.items[low];
    memmove(place + 1, place, (size_t)(last - place) * sizeof *place);
    *place = address;
    return true;
}

static void send_image(struct frame_namer *namer, unsigned index)
{
    char build_id[BUILD_ID_TEXT_SIZE] = "";
    struct image_record record = {.base = machine.firmware.image_base,
                                  .size = machine.firmware.image_size,
                                  .name = "bareperf.efi",
                                  .build_id = build_id};
    if (namer->is_sent[index])
        return;
    namer->is_sent[index] = true;
    if (index != OWN_IMAGE) {
        const struct code_image *image = namer->images->items[index];
        elf_identify(&image->elf, build_id);
        record.base = image->base;
        record.size = image->end - image->base;
        record.name = image->name;
    }
    encode_image(namer->encoder, &record);
}

static void name_own_frame(struct frame_namer *namer, uint64_t address)
{
    const struct symbol *function = program_symbol(NULL, address);
    if (function && note_function(namer, function->address)) {
        send_image(namer, OWN_IMAGE);
        encode_symbol(namer->encoder, function->address, function->size, function->name);
    }
}

static void name_frame(void *context, uint64_t address)
{
    struct frame_namer *namer = context;
    const int index = code_images_find(namer->images, address);
    if (index < 0) {
        name_own_frame(namer, address);
        return;
    }
    struct code_image *image = namer->images->items[index];
    struct symbol function = code_image_function(image, address);
    /* Even with no bounds, the file and the offset say more than the address. */
    if (!function.size)
        function = (struct symbol){address, 1, ""};
    send_image(namer, (unsigned)index);
    if (!note_function(namer, function.address))
        return;
    const struct twins twins = *function.name
                                   ? twins_find(&image->elf, function.name, function.address - image->base)
                                   : (struct twins){0};
    char *name = *function.name ? twins_name(&twins, function.name) : NULL;
    encode_symbol(namer->encoder, function.address, function.size, name ? name : "");
    free(name);
    free(twins.all.items);
}

struct frame_namer *frame_namer_open(struct encoder *encoder, struct code_images *images)
{
    struct frame_namer *namer = allocate(1, sizeof *namer);
    namer->encoder = encoder;
    namer->images = images;
    encoder->on_new_frame = name_frame;
    encoder->context = namer;
    if (images->count)
        send_image(namer, 0);
    encoder_flush(encoder);
    return namer;
}

void frame_namer_close(struct frame_namer *namer)
{
    namer->encoder->on_new_frame = NULL;
    namer->encoder->context = NULL;
    free(namer->functions.items);
    free(namer);
}
