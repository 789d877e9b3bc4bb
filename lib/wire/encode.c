#include "lib/wire/encode.h"

#include "lib/base/bits.h"

#define CACHE_PROBES 8U

void encoder_begin(struct encoder *encoder, struct capture_writer *writer, enum profile_kind kind,
                   void *cache, size_t cache_bytes)
{
    *encoder = (struct encoder){.writer = writer, .slots = cache, .slot_count = 1, .time_unit_ns = 1};
    while (2 * encoder->slot_count * sizeof(struct frame_slot) <= cache_bytes)
        encoder->slot_count *= 2;
    __builtin_memset(cache, 0, encoder->slot_count * sizeof(struct frame_slot));
    capture_fact(writer, FACT_KIND, kind == PROFILE_BOOT ? KIND_BOOT : KIND_PROGRAM);
}

static void open_with(struct encoder *encoder, enum record_type type, const uint64_t *numbers, size_t count)
{
    capture_open(encoder->writer, type);
    for (size_t i = 0; i < count; i++)
        capture_number(encoder->writer, numbers[i]);
}

uint32_t encode_frame(struct encoder *encoder, uint32_t caller, uint64_t address, bool inferred)
{
    const uint32_t link = caller << 1 | inferred;
    const uint64_t hash = (address * 31 + link) * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    struct frame_slot *slot = NULL;
    for (unsigned probe = 0; probe < CACHE_PROBES && (!slot || slot->frame); probe++) {
        slot = &encoder->slots[(hash + probe) & (encoder->slot_count - 1)];
        if (slot->frame && slot->address == address && slot->link == link)
            return slot->frame;
    }
    const uint32_t frame = ++encoder->last_frame;
    *slot = (struct frame_slot){address, link, frame};
    if (encoder->on_new_frame)
        encoder->on_new_frame(encoder->context, address);
    open_with(encoder, RECORD_MARKED_FRAMES,
              (uint64_t[]){frame, (caller ? frame - caller : 0) << 1 | inferred, zigzag(address)}, 3);
    capture_close(encoder->writer);
    return frame;
}

void encode_sample(struct encoder *encoder, const struct sample_record *sample,
                   const struct sample_details *details)
{
    (void)details;
    open_with(encoder, RECORD_SAMPLES,
              (uint64_t[]){sample->event, sample->cpu, sample->weight, 1000 * encoder->time_unit_ns,
                           sample->frame, sample->time_ns / encoder->time_unit_ns},
              6);
    capture_close(encoder->writer);
}

void encode_image(struct encoder *encoder, const struct image_record *image)
{
    open_with(encoder, RECORD_IMAGE, (uint64_t[]){image->base, image->size}, 2);
    capture_string(encoder->writer, image->name);
    capture_string(encoder->writer, image->build_id);
    capture_close(encoder->writer);
}

void encode_symbol(struct encoder *encoder, uint64_t address, uint64_t size, const char *name)
{
    open_with(encoder, RECORD_SYMBOL, (uint64_t[]){address, size}, 2);
    capture_string(encoder->writer, name);
    capture_close(encoder->writer);
}

void encoder_flush(struct encoder *encoder)
{
    (void)encoder;
}
