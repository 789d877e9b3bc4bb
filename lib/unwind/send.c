#include "lib/unwind/send.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"

#define TIME_PRECISION    16U       /* a sample's time is kept to this fraction of the period */
#define REUSE_STEP        BIT64(48) /* separates images that had the same address; no physical one is so high */
#define PAGE              4096U
#define FRAME_CACHE_BYTES BIT64(22)

void send_begin(struct boot_sender *sender, struct capture_writer *writer, struct image_map *map,
                const struct profile *earlier, uint64_t period_ns)
{
    static const struct profile nothing;
    *sender = (struct boot_sender){.map = map};
    sender->earlier = earlier ? earlier : &nothing;
    sender->frame_cache = allocate(FRAME_CACHE_BYTES, 1);
    encoder_begin(&sender->encoder, writer, PROFILE_BOOT, sender->frame_cache, FRAME_CACHE_BYTES);
    sender->encoder.time_unit_ns = max_u64(period_ns / TIME_PRECISION, 1);
    if (sender->earlier->frames.count)
        sender->encoder.last_frame = (uint32_t)sender->earlier->frames.count - 1;
    /* A caller must be an earlier frame. With this one first, the host can cut any stack that it finds wrong.
     */
    sender->truncated = encode_frame(&sender->encoder, 0, TRUNCATED_ADDRESS, false);
}

static bool overlaps(const struct boot_image *image, uint64_t base, uint64_t size)
{
    return image->base < base + size && base < image->base + image->size;
}

static bool base_is_taken(const struct boot_sender *sender, const struct boot_image *image)
{
    const struct profile *earlier = sender->earlier;
    for (size_t i = 0; i < earlier->images.count; i++)
        if (overlaps(image, earlier->images.items[i].base, earlier->images.items[i].size))
            return true;
    for (size_t i = 0; i < sender->map->images.count; i++) {
        const struct boot_image *other = sender->map->images.items[i];
        if (other != image && other->used && overlaps(image, other->base, other->size))
            return true;
    }
    return false;
}

/* The two samplers may know an image by different names, and a PEI module runs again once it is in RAM. */
static bool is_same(const struct boot_image *image, const char *name, uint64_t address, uint64_t size,
                    uint64_t fingerprint)
{
    const bool same_name = strcmp(image->name, name) == 0, same_place = image->address == address;
    return image->fingerprint == fingerprint &&
           (fingerprint ? same_place || (same_name && image->size == size) : same_place && same_name) &&
           image->size <= align_up(size, PAGE);
}

static bool take_earlier_base(const struct boot_sender *sender, struct boot_image *image)
{
    for (size_t i = 0; i < sender->earlier->images.count; i++) {
        const struct image *sent = &sender->earlier->images.items[i];
        if (is_same(image, sent->name, sent->load_address, sent->size, sent->fingerprint)) {
            image->base = sent->base;
            return true;
        }
    }
    for (size_t i = 0; i < sender->map->images.count; i++) {
        const struct boot_image *sent = sender->map->images.items[i];
        if (sent != image && sent->used && strcmp(image->name, sent->name) == 0 &&
            is_same(image, sent->name, sent->address, sent->size, sent->fingerprint)) {
            image->base = sent->base;
            return true;
        }
    }
    return false;
}

/* Gives it a base in the capture. If the same image has been sent before, that record stands. */
void send_image(struct boot_sender *sender, struct boot_image *image)
{
    if (image->used)
        return;
    image->fingerprint =
        image->word_size == 8 ? code_fingerprint(image->code) : code_fingerprint_32_bit(image->code);
    image->used = true;
    if (take_earlier_base(sender, image))
        return;
    for (image->base = image->address; base_is_taken(sender, image);)
        image->base += REUSE_STEP;

    const struct pe_identity identity = pe_identify(&image->pe);
    const struct image_record record = {
        .base = image->base,
        .size = image->size,
        .name = image->name,
        .build_id = identity.build_id,
        .load_address = image->address,
        .loaded_ns = image->loaded_ns,
        .unloaded_ns = image->unloaded_ns,
        .code_start = image->code_start,
        .fingerprint = image->fingerprint,
        .timestamp = image->pe.timestamp,
        .machine = image->word_size == 8 ? PE_MACHINE_X64 : PE_MACHINE_I386,
        .role = image->role,
        .entry = image->pe.entry,
    };
    encode_image(&sender->encoder, &record);
}

static uint64_t address_in_capture(const struct stack_frame *frame)
{
    return frame->image ? frame->address - frame->image->address + frame->image->base : frame->address;
}

static uint32_t send_frame(struct boot_sender *sender, uint32_t caller, const struct stack_frame *frame)
{
    struct encoder *encoder = &sender->encoder;
    struct boot_image *image = frame->image;
    if (!image)
        return encode_frame(encoder, caller, frame->address, frame->inferred);
    send_image(sender, image);

    const uint32_t known_frames = encoder->last_frame;
    const uint32_t number = encode_frame(encoder, caller, address_in_capture(frame), frame->inferred);
    struct function *function = number > known_frames ? image_function(image, frame->address) : NULL;
    if (function && !function->used) {
        function->used = true;
        encode_symbol(encoder, image->base + function->start, image_function_size(image, function),
                      function->name ? function->name : "");
    }
    return number;
}

uint32_t send_stack(struct boot_sender *sender, const struct stack_frame *frames, size_t depth, bool is_cut)
{
    uint32_t number = is_cut ? sender->truncated : 0;
    for (size_t i = 0; i < depth; i++)
        number = send_frame(sender, number, &frames[i]);
    return number;
}

static struct sampled_frame *sampled_frame(struct boot_sender *sender, uint32_t number)
{
    while (sender->sampled.count <= number - sender->truncated)
        (void)vector_add(&sender->sampled);
    return &sender->sampled.items[number - sender->truncated];
}

uint32_t send_sampled_stack(struct boot_sender *sender, const struct stack_frame *frames, size_t depth,
                            bool is_cut, uint16_t cause)
{
    const struct stack_frame *leaf = &frames[depth - 1];
    const uint32_t caller = send_stack(sender, frames, depth - 1, is_cut);
    uint32_t number = send_frame(sender, caller, leaf);
    for (struct sampled_frame *frame;
         (frame = sampled_frame(sender, number))->has_samples && frame->cause != cause; number = frame->next)
        if (!frame->next)
            frame->next =
                encode_new_frame(&sender->encoder, caller, address_in_capture(leaf), leaf->inferred);
    sampled_frame(sender, number)->has_samples = true;
    sampled_frame(sender, number)->cause = cause;
    return number;
}

/* Work is sent with no frames, to show that the others are stated. */
void send_end(struct boot_sender *sender, const cause_list *causes)
{
    uint32_t *frames = allocate(sender->sampled.count + 1, sizeof *frames);
    encode_cause(&sender->encoder, &(struct cause){.kind = CAUSE_WORK}, NULL, 0);
    for (size_t cause = 0; cause < causes->count; cause++) {
        size_t count = 0;
        for (uint32_t i = 0; i < sender->sampled.count; i++)
            if (sender->sampled.items[i].cause == cause + 1)
                frames[count++] = sender->truncated + i;
        if (count)
            encode_cause(&sender->encoder, &causes->items[cause], frames, count);
    }
    free(frames);
    free(sender->sampled.items);
    free(sender->frame_cache);
}

struct event_record wall_time_event(uint64_t covered_ns, uint64_t samples, uint64_t period_ns)
{
    struct event_record record = {.name = "wall-time", .flags = EVENT_CLOCK | EVENT_SAMPLED, .runs = 1};
    record.value = record.estimate = record.minimum = record.maximum = covered_ns;
    record.enabled_ns = record.running_ns = covered_ns;
    record.asked_period = record.last_period = period_ns;
    record.taken = record.kept = samples;
    return record;
}
