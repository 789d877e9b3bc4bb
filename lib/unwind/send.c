/* A recording as the records that docs/capture.md describes. */
#include "lib/base/bits.h"
#include "lib/unwind/recording.h"

#define TIME_PRECISION 16U       /* a sample's time is kept to this fraction of the period */
#define REUSE_STEP     BIT64(48) /* parts the images that had one address; no physical one is so high */

static void send_numbers(struct capture_writer *writer, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        capture_number(writer, numbers[i]);
}

static bool overlaps(const struct boot_image *image, uint64_t base, uint64_t size)
{
    return image->base < base + size && base < image->base + image->size;
}

static bool base_is_taken(const struct recording *recording, size_t index, const struct profile *earlier)
{
    const struct boot_image *image = recording->images.items[index];
    bool taken = false;
    for (size_t i = 0; i < earlier->images.count; i++)
        taken |= overlaps(image, earlier->images.items[i].base, earlier->images.items[i].size);
    for (struct boot_image **other = recording->images.items; *other != image; other++)
        taken |= (*other)->used && overlaps(image, (*other)->base, (*other)->size);
    return taken;
}

static void send_image(struct recording *recording, size_t index, struct capture_writer *writer,
                       const struct profile *earlier)
{
    struct boot_image *image = recording->images.items[index];
    uint32_t fingerprint = code_fingerprint(image->code);
    for (size_t i = 0; i < earlier->images.count; i++) {
        const struct image *sent = &earlier->images.items[i];
        image->base = sent->base;
        if (sent->load_address == image->address && sent->fingerprint == fingerprint && !sent->loaded_ns)
            return;
    }
    for (image->base = image->address; base_is_taken(recording, index, earlier);)
        image->base += REUSE_STEP;

    uint64_t more[] = {image->address,    image->loaded_ns, image->unloaded_ns + 1,
                       image->code_start, fingerprint,      image->pe.timestamp};
    capture_open(writer, RECORD_IMAGE);
    capture_number(writer, image->base);
    capture_number(writer, image->size);
    capture_string(writer, image->name);
    capture_string(writer, pe_identify(&image->pe).build_id);
    send_numbers(writer, more, LENGTH(more));
    capture_close(writer);
}

static void send_functions(const struct boot_image *image, struct capture_writer *writer)
{
    for (size_t i = 0; i < image->functions.count; i++) {
        const struct function *function = &image->functions.items[i];
        if (!function->used)
            continue;
        capture_open(writer, RECORD_SYMBOL);
        capture_number(writer, image->base + function->start);
        capture_number(writer, image_function_size(image, function));
        capture_string(writer, function->name ? function->name : "");
        capture_close(writer);
    }
}

static void send_frames(const struct recording *recording, struct capture_writer *writer,
                        size_t frames_before)
{
    for (size_t i = 0; i < recording->frames.count;) {
        uint64_t previous = 0;
        capture_open(writer, RECORD_MARKED_FRAMES);
        capture_number(writer, frames_before + i + 1);
        do {
            const struct boot_frame *frame = &recording->frames.items[i++];
            uint64_t address =
                frame->address + (frame->image ? frame->image->base - frame->image->address : 0);
            capture_number(writer, (frame->caller ? i - frame->caller : 0) << 1 | frame->inferred);
            capture_number(writer, zigzag(address - previous));
            previous = address;
        } while (i < recording->frames.count && !capture_line_full(writer));
        capture_close(writer);
    }
}

static void send_samples(const struct recording *recording, struct capture_writer *writer, uint32_t event,
                         size_t frames_before)
{
    const uint64_t unit_ns = max_u64(recording->period_ns / TIME_PRECISION, 1);
    uint64_t time = recording->began_ns / unit_ns, weight = 0, previous = 0;
    bool open = false;

    for (size_t i = 0; i < recording->samples.count; i++) {
        const struct boot_sample *sample = &recording->samples.items[i];
        if (sample->event != event)
            continue;
        if (open && (sample->weight != weight || capture_line_full(writer))) {
            capture_close(writer);
            open = false;
        }
        weight = sample->weight;
        if (!open && event == WALL_TIME_EVENT) {
            capture_open(writer, RECORD_TIMED_SAMPLES);
            send_numbers(writer, (uint64_t[]){event, 0, unit_ns, time}, 4);
            previous = 0;
        } else if (!open) {
            capture_open(writer, RECORD_SAMPLES);
            send_numbers(writer, (uint64_t[]){event, 0, weight, 1000 * unit_ns}, 4);
            time = 0;
        }
        open = true;
        uint64_t frame = frames_before + sample->frame, gap = sample->time_ns / unit_ns - time;
        /* Neighbours in time were first seen at about the same time, so their frames' numbers are close. */
        capture_number(writer, event != WALL_TIME_EVENT
                                   ? frame
                                   : zigzag(frame - previous) * (SHORT_GAPS + 1) + min_u64(gap, SHORT_GAPS));
        if (event != WALL_TIME_EVENT || gap >= SHORT_GAPS)
            capture_number(writer, gap);
        previous = frame;
        time += gap;
    }
    if (open)
        capture_close(writer);
}

void recording_send(struct recording *recording, struct capture_writer *writer, const struct profile *earlier)
{
    const size_t frames_before = earlier->frames.count ? earlier->frames.count - 1 : 0;
    for (size_t i = 0; i < recording->frames.count; i++) {
        const struct boot_frame *frame = &recording->frames.items[i];
        struct function *function = frame->image ? image_function(frame->image, frame->address) : NULL;
        if (frame->image)
            frame->image->used = true;
        if (function)
            function->used = true;
    }
    for (size_t i = 0; i < recording->images.count; i++) {
        if (!recording->images.items[i]->used)
            continue;
        send_image(recording, i, writer, earlier);
        send_functions(recording->images.items[i], writer);
    }
    send_frames(recording, writer, frames_before);

    uint64_t events = 0;
    for (size_t i = 0; i < recording->samples.count; i++)
        events |= BIT64(recording->samples.items[i].event);
    for_each_bit (event, events)
        send_samples(recording, writer, event, frames_before);
}

void send_wall_time(struct capture_writer *writer, uint64_t covered_ns, uint64_t samples, uint64_t period_ns)
{
    struct event_record record = {.name = "wall-time", .flags = EVENT_CLOCK | EVENT_SAMPLED, .runs = 1};
    record.value = record.estimate = record.minimum = record.maximum = covered_ns;
    record.enabled_ns = record.running_ns = covered_ns;
    record.asked_period = record.last_period = period_ns;
    record.taken = record.kept = samples;
    capture_event(writer, WALL_TIME_EVENT, &record);
}

void send_mark(struct capture_writer *writer, const char *name, uint64_t time_ns)
{
    capture_open(writer, RECORD_MARK);
    capture_number(writer, time_ns);
    capture_string(writer, name);
    capture_close(writer);
}

void send_span(struct span_sender *sender, const struct span *span)
{
    struct capture_writer *writer = sender->writer;
    struct span *previous = &sender->previous;
    bool has_more = span->calls || span->amount || (span->label && *span->label) || span->count_count;
    if (!sender->open) {
        capture_open(writer, RECORD_SPANS);
        *previous = (struct span){0};
    }
    uint64_t numbers[] = {span->kind | (has_more ? SPAN_HAS_MORE : 0),
                          zigzag(span->began_ns / SPAN_UNIT_NS - previous->began_ns / SPAN_UNIT_NS),
                          (span->duration_ns + SPAN_UNIT_NS / 2) / SPAN_UNIT_NS,
                          zigzag((uint64_t)span->caller - previous->caller),
                          zigzag((uint64_t)span->subject - previous->subject)};
    send_numbers(writer, numbers, LENGTH(numbers));
    if (has_more) {
        send_numbers(writer, (uint64_t[]){span->calls, span->amount, span->count_count}, 3);
        send_numbers(writer, span->counts, span->count_count);
        capture_string(writer, span->label ? span->label : "");
    }
    *previous = *span;
    sender->open = true;
    if (capture_line_full(writer))
        send_spans_end(sender);
}

void send_spans_end(struct span_sender *sender)
{
    if (sender->open)
        capture_close(sender->writer);
    sender->open = false;
}
