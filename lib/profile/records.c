/* What each record adds to a profile. A line with a good CRC may still be hostile, so nothing is trusted. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/profile/read.h"
#include "lib/util/message.h"

#define MAX_CORE_EVENTS   32768U /* 64 on each of 512 CPUs */
#define LOST_FRAMES       65536U
#define MAX_FRAMES_A_LINE (CAPTURE_FULL_LINE / UINT64_C(2) + 1) /* two bytes each, and one may overshoot */
#define MAX_COSTS_A_LINE  (16 * MAX_FRAMES_A_LINE)              /* for 16 sampled events */
#define MAX_IMAGES        4096U
#define MAX_MARKS         4096U

static void read_into(struct bytes *record, char *text, size_t capacity)
{
    uint64_t size = bytes_number(record);
    const uint8_t *bytes = bytes_take(record, size);
    snprintf(text, capacity, "%.*s", bytes ? (int)size : 0, bytes ? (const char *)bytes : "");
    make_printable(text);
}

static char *read_string(struct bytes *record)
{
    char text[CAPTURE_MAX_STRING + 1];
    read_into(record, text, sizeof text);
    return format_string("%s", text);
}

static struct profile_event *read_event_number(struct profile *profile, struct bytes *record)
{
    uint64_t index = bytes_number(record);
    if (index >= CAPTURE_MAX_EVENTS)
        return NULL;
    profile->event_count = (unsigned)max_u64(profile->event_count, index + 1);
    return &profile->events[index];
}

static bool fill_event(struct profile_event *event, struct bytes *record)
{
    if (!event)
        return false;
    read_into(record, event->record.name, sizeof event->record.name);
    read_into(record, event->record.ratio_label, sizeof event->record.ratio_label);
    for (unsigned i = 0; i < EVENT_NUMBERS; i++)
        event->record.numbers[i] = bytes_number(record);
    event->known = true;
    return true;
}

static bool read_event(struct profile *profile, struct bytes *record)
{
    return fill_event(read_event_number(profile, record), record);
}

static bool read_core_event(struct profile *profile, struct bytes *record)
{
    if (profile->cores.count == MAX_CORE_EVENTS)
        return false;
    struct core_event *core = vector_add(&profile->cores);
    core->cpu = bytes_number(record);
    core->index = bytes_number(record);
    return fill_event(&core->part, record);
}

/* How many frames, or costs of frames, the lines that have arrived can account for. A burst may have lost
 * more. */
static uint64_t plausible(const struct profile *profile, uint64_t per_line)
{
    return min_u64(LOST_FRAMES + (profile->lines - profile->lines_lost) * per_line, CAPTURE_MAX_FRAMES);
}

/* Frames whose lines were lost stay zeroed. */
static bool have_frame(struct profile *profile, uint64_t frame)
{
    if (!frame || frame >= plausible(profile, MAX_FRAMES_A_LINE) ||
        frame > profile->lines * MAX_FRAMES_A_LINE)
        return false;
    profile->frames.items =
        reserve(profile->frames.items, &profile->frames.capacity, frame + 1, sizeof(struct frame));
    profile->frames.count = max_u64(profile->frames.count, frame + 1);
    return true;
}

static bool read_frames_with(struct profile *profile, struct bytes *record, unsigned flag_bits)
{
    uint64_t address = 0;
    for (uint64_t frame = bytes_number(record); bytes_left(record); frame++) {
        uint64_t link = bytes_number(record), back = link >> flag_bits;
        address += unzigzag(bytes_number(record));
        if (back >= frame || frame <= profile->last_frame || !have_frame(profile, frame))
            return false;
        uint32_t caller = back ? (uint32_t)(frame - back) : 0;
        uint16_t depth = (uint16_t)(profile->frames.items[caller].depth + 1);
        if (depth >= CAPTURE_MAX_DEPTH)
            return false;
        profile->frames.items[frame] = (struct frame){address, caller, link & low_bits(flag_bits), depth};
        profile->last_frame = frame;
    }
    return true;
}

static bool read_frames(struct profile *profile, struct bytes *record)
{
    return read_frames_with(profile, record, 0);
}

static bool read_marked_frames(struct profile *profile, struct bytes *record)
{
    return read_frames_with(profile, record, 1);
}

static bool add_sample(struct profile *profile, struct profile_event *event, uint64_t frame, uint64_t weight)
{
    if (!have_frame(profile, frame) || weight > UINT64_MAX - event->total.weight)
        return false;
    if (frame >= event->by_frame.count) {
        uint64_t costs = profile->cost_count + frame + 1 - event->by_frame.count;
        if (costs > plausible(profile, MAX_COSTS_A_LINE))
            return false;
        profile->cost_count = costs;
    }
    event->by_frame.items =
        reserve(event->by_frame.items, &event->by_frame.capacity, frame + 1, sizeof(struct cost));
    event->by_frame.count = max_u64(event->by_frame.count, frame + 1);
    event->by_frame.items[frame].weight += weight;
    event->by_frame.items[frame].samples++;
    event->total.weight += weight;
    event->total.samples++;
    return true;
}

struct sample_source {
    struct profile_event *event, *part;
    uint64_t cpu;
};

static struct sample_source read_source(struct profile *profile, struct bytes *record)
{
    struct sample_source source = {.event = read_event_number(profile, record)};
    source.cpu = bytes_number(record);
    if (source.event) {
        source.part = profile_core_event(profile, source.cpu, (uint64_t)(source.event - profile->events));
        (source.part ? source.part : source.event)->cpu = source.cpu;
    }
    return source;
}

static bool take_sample(struct capture_reader *reader, const struct sample_source *source, uint64_t time_ns,
                        uint64_t frame, uint64_t weight)
{
    struct profile *profile = &reader->profile;
    if (time_ns < reader->from_ns || (reader->until_ns && time_ns >= reader->until_ns))
        return have_frame(profile, frame);
    if (!add_sample(profile, source->event, frame, weight) ||
        (source->part && !add_sample(profile, source->part, frame, weight)))
        return false;
    if (reader->listener.sample)
        reader->listener.sample(reader->listener.context, (unsigned)(source->event - profile->events),
                                source->cpu, time_ns, (uint32_t)frame, weight);
    return true;
}

static bool read_samples(struct capture_reader *reader, struct bytes *record)
{
    struct sample_source source = read_source(&reader->profile, record);
    uint64_t weight = bytes_number(record), unit_ps = bytes_number(record), time = 0;

    while (source.event && bytes_left(record)) {
        uint64_t frame = bytes_number(record);
        time += bytes_number(record);
        if (!take_sample(reader, &source, time * (unit_ps / 1000) + time * (unit_ps % 1000) / 1000, frame,
                         weight))
            return false;
    }
    return source.event;
}

static bool read_timed_samples(struct capture_reader *reader, struct bytes *record)
{
    struct sample_source source = read_source(&reader->profile, record);
    uint64_t unit_ns = bytes_number(record);
    uint64_t time_ns = bytes_number(record) * unit_ns;

    for (uint64_t frame = 0; source.event && bytes_left(record);) {
        uint64_t both = bytes_number(record), gap = both % (SHORT_GAPS + 1);
        uint64_t weight = (gap < SHORT_GAPS ? gap : bytes_number(record)) * unit_ns;
        frame += unzigzag(both / (SHORT_GAPS + 1));
        time_ns += weight;
        if (!take_sample(reader, &source, time_ns, frame, weight))
            return false;
        *vector_add(&reader->profile.moments) = (struct moment){time_ns, weight, (uint32_t)frame};
    }
    return source.event;
}

/* Kept in order of time, which is not the order in which a boot's parts arrive. */
static bool read_mark(struct profile *profile, struct bytes *record)
{
    if (profile->marks.count == MAX_MARKS)
        return false;
    uint64_t time_ns = bytes_number(record);
    struct mark *mark = vector_add(&profile->marks);
    for (; mark > profile->marks.items && mark[-1].time_ns > time_ns; mark--)
        *mark = mark[-1];
    *mark = (struct mark){time_ns, read_string(record)};
    return true;
}

static bool read_spans(struct profile *profile, struct bytes *record)
{
    for (uint64_t began = 0, caller = 0, subject = 0; bytes_left(record);) {
        uint64_t kind = bytes_number(record);
        struct span span = {.kind = (enum span_kind)(kind % SPAN_HAS_MORE)};
        began += unzigzag(bytes_number(record));
        span.began_ns = began * SPAN_UNIT_NS;
        span.duration_ns = bytes_number(record) * SPAN_UNIT_NS;
        span.caller = (uint32_t)(caller += unzigzag(bytes_number(record)));
        span.subject = (uint32_t)(subject += unzigzag(bytes_number(record)));
        if (kind & SPAN_HAS_MORE) {
            span.calls = bytes_number(record);
            span.amount = bytes_number(record);
            for (uint64_t left = bytes_number(record); left && span.count_count < SPAN_MAX_COUNTS; left--)
                span.counts[span.count_count++] = bytes_number(record);
        }
        if (span.kind >= SPAN_KINDS || (caller && !have_frame(profile, caller)) ||
            (subject && !have_frame(profile, subject)))
            return false;
        span.label = kind & SPAN_HAS_MORE ? read_string(record) : format_string("%s", "");
        *vector_add(&profile->spans) = span;
    }
    return true;
}

static bool read_region(struct profile *profile, struct bytes *record)
{
    struct region_row row = {.name = read_string(record)};
    uint64_t *fields[] = {&row.number, &row.event, &row.count,   &row.minimum,
                          &row.median, &row.p99,   &row.maximum, &row.unmatched};
    for (size_t i = 0; i < LENGTH(fields); i++)
        *fields[i] = bytes_number(record);
    row.event = min_u64(row.event, CAPTURE_MAX_EVENTS - 1);
    *vector_add(&profile->regions) = row;
    return true;
}

/* It follows its row. If that was lost, so is the bucket. */
static bool read_bucket(struct profile *profile, struct bytes *record)
{
    struct region_row *row =
        profile->regions.count ? &profile->regions.items[profile->regions.count - 1] : NULL;
    if (!row || row->number != bytes_number(record))
        return true;
    struct bucket *bucket = vector_add(&row->buckets);
    bucket->low = bytes_number(record);
    bucket->high = bucket->low + bytes_number(record);
    bucket->count = bytes_number(record);
    return true;
}

static bool read_image(struct profile *profile, struct bytes *record)
{
    if (profile->images.count == MAX_IMAGES)
        return false;
    struct image *image = vector_add(&profile->images);
    image->base = bytes_number(record);
    image->size = bytes_number(record);
    image->name = read_string(record);
    image->build_id = read_string(record);
    uint64_t *fields[] = {&image->load_address, &image->loaded_ns,   &image->unloaded_ns,
                          &image->code_start,   &image->fingerprint, &image->timestamp};
    for (size_t i = 0; i < LENGTH(fields) && bytes_left(record); i++)
        *fields[i] = bytes_number(record);
    image->unloaded_ns--; /* 0 on the wire is for never */
    return true;
}

static bool read_symbol(struct profile *profile, struct bytes *record)
{
    struct symbol *symbol = vector_add(&profile->symbols);
    symbol->address = bytes_number(record);
    symbol->size = bytes_number(record);
    symbol->name = read_string(record);

    /* One with no name is a guess at a function of a closed binary. */
    const struct image *image = *symbol->name ? NULL : profile_image(profile, symbol->address);
    if (!*symbol->name) {
        free((char *)symbol->name);
        symbol->name = image ? format_string("%s+0x%lx", image->name, symbol->address - image->base)
                             : format_string("0x%lx", symbol->address);
    }
    return true;
}

static bool read_fact(struct profile *profile, struct bytes *record)
{
    struct fact fact = {.key = read_string(record)};
    fact.value = read_string(record);
    if (strcmp(fact.key, FACT_KIND) != 0) {
        *vector_add(&profile->facts) = fact;
        return true;
    }
    profile->kind = strcmp(fact.value, KIND_BOOT) == 0 ? PROFILE_BOOT : PROFILE_PROGRAM;
    free(fact.key);
    free(fact.value);
    return true;
}

static bool read_end(struct profile *profile, struct bytes *record)
{
    profile->status = (unsigned)min_u64(bytes_number(record), STATUS_BAD_INPUT);
    profile->ended = true;
    return true;
}

static void pass_to_listener(const struct capture_listener *listener, uint64_t type, struct bytes *record)
{
    uint64_t number = bytes_number(record);
    if (type == RECORD_INPUT && listener->input)
        listener->input(listener->context, number);
    if (type == RECORD_OUTPUT && listener->output) {
        uint64_t size = bytes_number(record);
        const uint8_t *bytes = bytes_take(record, size);
        if (bytes)
            listener->output(listener->context, (unsigned)number, bytes, size);
    }
}

bool capture_apply_records(struct capture_reader *reader, struct bytes records)
{
    static bool (*const readers[])(struct profile *, struct bytes *) = {
        [RECORD_FACT] = read_fact,
        [RECORD_EVENT] = read_event,
        [RECORD_IMAGE] = read_image,
        [RECORD_SYMBOL] = read_symbol,
        [RECORD_FRAMES] = read_frames,
        [RECORD_REGION] = read_region,
        [RECORD_BUCKET] = read_bucket,
        [RECORD_END] = read_end,
        [RECORD_MARKED_FRAMES] = read_marked_frames,
        [RECORD_MARK] = read_mark,
        [RECORD_SPANS] = read_spans,
        [RECORD_CORE_EVENT] = read_core_event,
    };
    while (bytes_left(&records)) {
        uint64_t type = bytes_fixed(&records, 1);
        uint64_t size = bytes_fixed(&records, 2);
        const uint8_t *start = bytes_take(&records, size);
        if (records.overrun)
            return false;

        /* Types that we do not know, and fields past those that we do, are for later readers. */
        struct bytes record = {start, start + size, false};
        bool sound = true;
        if (type == RECORD_INPUT || type == RECORD_OUTPUT)
            pass_to_listener(&reader->listener, type, &record);
        else if (type == RECORD_SAMPLES || type == RECORD_TIMED_SAMPLES)
            sound = (type == RECORD_SAMPLES ? read_samples : read_timed_samples)(reader, &record);
        else if (type < LENGTH(readers) && readers[type])
            sound = readers[type](&reader->profile, &record);
        if (!sound || record.overrun)
            return false;
    }
    return true;
}
