/* The records that format version 1 had in place of RECORD_PACKED. Nothing writes them any more. */
#include "lib/base/bits.h"
#include "lib/profile/add.h"
#include "lib/profile/records.h"

#define SPAN_HAS_MORE 0x20U /* added to a span's kind: its calls, amount, counts and label follow */
#define SHORT_GAPS    31U   /* a timed sample's gap below this shares a number with its frame */
#define PS_PER_NS     1000U

bool read_symbol(struct capture_reader *reader, struct bytes *record)
{
    char name[CAPTURE_MAX_STRING + 1];
    const uint64_t address = bytes_number(record), size = bytes_number(record);
    read_text(record, name, sizeof name);
    profile_add_symbol(&reader->profile, address, size, name);
    return true;
}

static bool read_frames_with(struct profile *profile, struct bytes *record, unsigned flag_bits)
{
    uint64_t address = 0;
    for (uint64_t frame = bytes_number(record); bytes_left(record); frame++) {
        const uint64_t link = bytes_number(record), back = link >> flag_bits;
        address += unzigzag(bytes_number(record));
        if (back >= frame ||
            !profile_add_frame(profile, frame, back ? frame - back : 0, address, link & low_bits(flag_bits)))
            return false;
    }
    return true;
}

bool read_frames(struct capture_reader *reader, struct bytes *record)
{
    return read_frames_with(&reader->profile, record, 0);
}

bool read_marked_frames(struct capture_reader *reader, struct bytes *record)
{
    return read_frames_with(&reader->profile, record, 1);
}

static struct sample_source read_source(struct capture_reader *reader, struct bytes *record)
{
    const uint64_t event = bytes_number(record), cpu = bytes_number(record);
    return profile_sample_source(&reader->profile, event, cpu);
}

bool read_samples(struct capture_reader *reader, struct bytes *record)
{
    const struct sample_source source = read_source(reader, record);
    struct read_sample sample = {.weight = bytes_number(record)};
    const uint64_t unit_ps = bytes_number(record);

    for (uint64_t time = 0; bytes_left(record);) {
        sample.frame = bytes_number(record);
        time += bytes_number(record);
        sample.time_ns = time * (unit_ps / PS_PER_NS) + time * (unit_ps % PS_PER_NS) / PS_PER_NS;
        if (!profile_add_sample(reader, &source, &sample))
            return false;
    }
    return source.event;
}

bool read_timed_samples(struct capture_reader *reader, struct bytes *record)
{
    const struct sample_source source = read_source(reader, record);
    const uint64_t unit_ns = bytes_number(record);
    struct read_sample sample = {.time_ns = bytes_number(record) * unit_ns, .is_wall_time = true};

    while (bytes_left(record)) {
        const uint64_t both = bytes_number(record), gap = both % (SHORT_GAPS + 1);
        sample.weight = (gap < SHORT_GAPS ? gap : bytes_number(record)) * unit_ns;
        sample.frame += unzigzag(both / (SHORT_GAPS + 1));
        sample.time_ns += sample.weight;
        if (!profile_add_sample(reader, &source, &sample))
            return false;
    }
    return source.event;
}

bool read_spans(struct capture_reader *reader, struct bytes *record)
{
    for (struct span last = {0}; bytes_left(record);) {
        char label[CAPTURE_MAX_STRING + 1] = "";
        const uint64_t kind = bytes_number(record);
        struct span span = {.kind = (enum span_kind)(kind % SPAN_HAS_MORE)};
        span.began_ns = last.began_ns + unzigzag(bytes_number(record)) * SPAN_UNIT_NS;
        span.duration_ns = bytes_number(record) * SPAN_UNIT_NS;
        span.caller = last.caller + (uint32_t)unzigzag(bytes_number(record));
        span.subject = last.subject + (uint32_t)unzigzag(bytes_number(record));
        if (kind & SPAN_HAS_MORE) {
            span.calls = bytes_number(record);
            span.amount = bytes_number(record);
            for (uint64_t left = bytes_number(record); left && span.count_count < SPAN_MAX_COUNTS; left--)
                span.counts[span.count_count++] = bytes_number(record);
            read_text(record, label, sizeof label);
        }
        if (!profile_add_span(&reader->profile, span, label))
            return false;
        last = span;
    }
    return true;
}
