#include "sampler/dump.h"

#include "arch/x86/core/hypervisor.h"
#include "lib/base/eh_frame.h"
#include "lib/base/scale.h"
#include "sampler/overflow.h"
#include "sampler/regions.h"

#define TIME_PRECISION 32U /* a sample's time is kept to this fraction of the mean gap, or better */

/* The encoder packs a run of one event's samples best, so they gather in session->batch to be sorted by
 * event. */
struct sample_dump {
    struct bp_session *session;
    struct encoder *encoder;
    uint16_t cpu;
    size_t batched;
};

struct encoder *dump_begin_encoder(struct bp_session *session, struct capture_writer *writer)
{
    encoder_begin(&session->encoder, writer, PROFILE_PROGRAM, session->frame_cache,
                  session->frame_cache_bytes);
    return &session->encoder;
}

/* A caller is named by the last byte of its call, as the return address may be in the next line or function.
 */
static uint32_t encode_stack(struct encoder *encoder, const struct sample *sample, const void *unwind_table)
{
    uint32_t frame = 0;
    for (size_t word = sample->stack_words; word > STACK_TOP_WORDS; word--)
        if (sample->stack[word - 1])
            frame = encode_frame(encoder, frame, sample->stack[word - 1] - 1, false);

    /* If the function has made no frame yet, the chain of frame pointers skips its caller. */
    int64_t offset =
        unwind_table && sample->stack_words ? eh_frame_return_offset(unwind_table, sample->ip) : -1;
    if (offset == 0 || offset == sizeof(uint64_t))
        frame = encode_frame(encoder, frame, sample->stack[offset != 0] - 1, false);
    return encode_frame(encoder, frame, sample->ip, false);
}

/* A power of two, so that it seldom changes from one batch to the next. 0 if `event` has under two samples.
 */
static uint64_t time_unit_ns(const struct sample_record *batch, size_t size, unsigned event)
{
    uint64_t first = 0, last = 0, count = 0;
    for (const struct sample_record *record = batch; record < batch + size; record++) {
        if (record->event != event)
            continue;
        first = count++ ? first : record->time_ns;
        last = record->time_ns;
    }
    return count < 2 ? 0 : BIT64(63 - __builtin_clzll((last - first) / (count - 1) / TIME_PRECISION | 1));
}

static void encode_batch(struct sample_dump *dump)
{
    const struct sample_record *batch = dump->session->batch;
    for_each_stream (stream, dump->session) {
        uint64_t unit = time_unit_ns(batch, dump->batched, stream->event);
        if (unit)
            dump->encoder->time_unit_ns = unit;
        for (const struct sample_record *record = batch; record < batch + dump->batched; record++)
            if (record->event == stream->event)
                encode_sample(dump->encoder, record, NULL);
    }
    dump->batched = 0;
}

/* Whole seconds are taken apart, as scale() is slow once its product needs more than 64 bits. */
static uint64_t time_ns(const struct bp_session *session, uint64_t tsc)
{
    uint64_t ticks = tsc - session->started_tsc, hz = session->counters.platform.tsc_hz;
    return ticks / hz * NS_PER_SECOND + scale(ticks % hz, NS_PER_SECOND, hz);
}

static void dump_sample(void *context, const struct sample *sample)
{
    struct sample_dump *dump = context;
    struct bp_session *session = dump->session;
    const struct sample_record record = {
        .time_ns = time_ns(session, sample->tsc),
        .weight = sample->weight,
        .frame = encode_stack(dump->encoder, sample, session->unwind_table),
        .event = (uint16_t)sample->event,
        .cpu = dump->cpu,
    };

    /* Details last only as long as this call, so such a sample cannot wait in the batch. */
    if (sample->details.fields || dump->batched == BATCH_SAMPLES)
        encode_batch(dump);
    if (sample->details.fields)
        encode_sample(dump->encoder, &record, &sample->details);
    else
        session->batch[dump->batched++] = record;
}

void dump_samples(struct bp_session *session, struct encoder *encoder, unsigned cpu)
{
    struct sample_dump dump = {.session = session, .encoder = encoder, .cpu = (uint16_t)cpu};
    session_drain(session, dump_sample, &dump);
    encode_batch(&dump);
    encoder_flush(encoder);
}

static void dump_region(struct capture_writer *writer, const struct bp_region *region, unsigned event,
                        unsigned row)
{
    struct bp_summary summary;
    bp_region_summary(region, event, &summary);
    uint64_t numbers[] = {row,         event,           summary.count,    summary.minimum, summary.median,
                          summary.p99, summary.maximum, summary.unmatched};
    capture_open(writer, RECORD_REGION);
    capture_string(writer, region->name);
    for (unsigned i = 0; i < LENGTH(numbers); i++)
        capture_number(writer, numbers[i]);
    capture_close(writer);

    struct bp_bucket bucket;
    for (unsigned i = 0; bp_region_bucket(region, event, i, &bucket); i++) {
        capture_open(writer, RECORD_BUCKET);
        capture_number(writer, row);
        capture_number(writer, bucket.low);
        capture_number(writer, bucket.high - bucket.low);
        capture_number(writer, bucket.count);
        capture_close(writer);
    }
}

static void dump_counts(const struct bp_session *session, struct capture_writer *writer)
{
    const struct event_list *list = &session->counters.list;
    for (unsigned event = 0; event < list->count; event++) {
        struct event_record record;
        session_describe_event(session, event, &record);
        capture_event(writer, event, &record);
    }
    unsigned row = 0;
    for (const struct bp_region *region = session->regions; region; region = region->next)
        for (unsigned event = 0; event < region->event_count; event++)
            if (!list->events[event].unsupported)
                dump_region(writer, region, event, row++);
}

/* Each capture describes only its own samples. */
static void note_dumped(struct bp_session *session)
{
    session->dumped_cost_ticks = session->cost_ticks;
    for_each_stream (stream, session) {
        stream->dumped.taken = stream_taken(stream);
        stream->dumped.thinned = stream->thinned;
        stream->dumped.lost = stream->lost;
        stream->dumped.throttled = stream->throttled;
    }
}

void bp_dump(struct bp_session *session)
{
    const struct bp_platform *platform = &session->counters.platform;
    struct capture_writer *writer = &session->writer;
    if (!platform->write)
        return;
    bp_stop(session);
    overflow_settle(session);

    capture_begin(writer, platform->write, platform->context, (uint16_t)(tsc_read() >> 8));
    if (hypervisor_is_emulator())
        capture_fact(writer, FACT_EMULATOR, "QEMU");
    dump_counts(session, writer);
    if (session->stream_count) {
        unsigned initial_apic_id = bit_field(cpuid_read(1, 0).ebx, 31, 24);
        dump_samples(session, dump_begin_encoder(session, writer), initial_apic_id);
    }
    note_dumped(session);
    capture_end(writer, 0);
}
