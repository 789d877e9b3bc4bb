#include "sampler/dump.h"

#include "arch/x86/core/hypervisor.h"
#include "lib/base/eh_frame.h"
#include "lib/base/scale.h"
#include "pmu/driver/vpmu_query.h"
#include "sampler/overflow.h"
#include "sampler/regions.h"

#define MAX_SLOTS      (1U << 17)
#define TIME_PRECISION 32U /* a sample's time is kept to this fraction of the mean gap */

size_t dump_slot_count(size_t bytes)
{
    size_t count = MAX_SLOTS;
    while (count * sizeof(struct stack_slot) > bytes)
        count /= 2;
    return count;
}

void dump_link_ratio(struct event_record *record, const struct event_list *list, unsigned event)
{
    static const struct ratio {
        uint8_t part, whole; /* enum event_role */
        char label[27];
    } ratios[] = {
        {ROLE_INSTRUCTIONS, ROLE_CYCLES, "insn per cycle"},
        {ROLE_BRANCH_MISSES, ROLE_BRANCHES, "of all branches"},
        {ROLE_CACHE_MISSES, ROLE_CACHE_REFERENCES, "of all cache refs"},
        {ROLE_STALLED_FRONTEND, ROLE_CYCLES, "frontend cycles idle"},
        {ROLE_STALLED_BACKEND, ROLE_CYCLES, "backend cycles idle"},
        {ROLE_L1D_LOAD_MISSES, ROLE_L1D_LOADS, "of all L1-dcache accesses"},
        {ROLE_L1I_LOAD_MISSES, ROLE_L1I_LOADS, "of all L1-icache accesses"},
        {ROLE_LLC_LOAD_MISSES, ROLE_LLC_LOADS, "of all LL-cache accesses"},
        {ROLE_DTLB_LOAD_MISSES, ROLE_DTLB_LOADS, "of all dTLB cache accesses"},
        {ROLE_ITLB_LOAD_MISSES, ROLE_ITLB_LOADS, "of all iTLB cache accesses"},
    };
    const struct event *part = &list->events[event];

    record->ratio_base = 0;
    for (const struct ratio *ratio = ratios; ratio < ratios + LENGTH(ratios); ratio++) {
        for (unsigned i = 0; ratio->part == part->role && i < list->count; i++) {
            const struct event *whole = &list->events[i];
            if (whole->role != ratio->whole || whole->os != part->os || whole->usr != part->usr)
                continue;
            record->ratio_base = i + 1;
            record->flags |= part->role == ROLE_INSTRUCTIONS ? 0 : EVENT_RATIO_IS_PERCENT;
            __builtin_memcpy(record->ratio_label, ratio->label, sizeof ratio->label);
            return;
        }
    }
}

static uint64_t nanoseconds(const struct bp_session *session, uint64_t ticks)
{
    return scale(ticks, NS_PER_SECOND, session->counters.platform.tsc_hz);
}

void dump_describe_event(struct bp_session *session, unsigned index, struct event_record *record)
{
    const struct event *event = &session->counters.list.events[index];
    struct bp_count count;
    counters_read(&session->counters, index, &count);

    __builtin_memset(record, 0, sizeof *record);
    _Static_assert(sizeof record->name == sizeof event->name, "an event's name must fit its record");
    __builtin_memcpy(record->name, event->name, sizeof record->name);
    record->flags = (event->unsupported ? EVENT_UNSUPPORTED : 0U) |
                    (event->role == ROLE_CLOCK ? EVENT_CLOCK : 0U) |
                    (fidelity_of(event) == FIDELITY_MODELLED ? EVENT_MODELLED : 0U);
    record->value = count.value;
    record->estimate = record->minimum = record->maximum = count.estimate;
    record->enabled_ns = count.time_enabled_ns;
    record->running_ns = count.time_running_ns;
    record->runs = 1;
    dump_link_ratio(record, &session->counters.list, index);

    uint64_t all_taken = 0;
    for (const struct stream *stream = session->streams; stream < session->streams + session->stream_count;
         stream++) {
        all_taken += stream_taken(stream);
        if (stream->event != index)
            continue;
        record->flags |= EVENT_SAMPLED;
        record->asked_period = stream->asked;
        record->last_period = stream->period;
        record->taken = stream_taken(stream);
        record->kept = record->taken - stream->thinned;
        record->lost = stream->lost;
        record->throttled = stream->throttled;
    }
    record->cost_ns =
        all_taken ? scale(nanoseconds(session, session->cost_ticks), record->taken, all_taken) : 0;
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

struct frame_sender {
    struct bp_session *session;
    struct capture_writer *writer;
    uint32_t last_frame;
    uint64_t last_address;
    bool open;
};

/* Frames are numbered from 1. The slots are only a cache: a frame pushed out is sent again under a new
 * number. */
static uint32_t intern(struct frame_sender *sender, uint32_t caller, uint64_t address)
{
    struct bp_session *session = sender->session;
    uint64_t hash = (address * 31 + caller) * UINT64_C(0x9E3779B97F4A7C15) >> 32;
    struct stack_slot *slot = NULL;
    for (unsigned probe = 0; probe < 8 && (!slot || slot->frame); probe++) {
        slot = &session->stack_slots[(hash + probe) & (session->stack_slot_count - 1)];
        if (slot->frame && slot->address == address && slot->caller == caller)
            return slot->frame;
    }
    *slot = (struct stack_slot){address, caller, ++sender->last_frame};

    if (!sender->open) {
        capture_open(sender->writer, RECORD_FRAMES);
        capture_number(sender->writer, slot->frame);
        sender->last_address = 0;
    }
    capture_number(sender->writer, caller ? slot->frame - caller : 0);
    capture_number(sender->writer, zigzag(address - sender->last_address));
    sender->last_address = address;
    sender->open = !capture_line_full(sender->writer);
    if (!sender->open)
        capture_close(sender->writer);
    return slot->frame;
}

/* A caller is named by the last byte of its call: the return address may be in the next line or function. */
static uint32_t intern_stack(struct frame_sender *sender, const struct sample *sample)
{
    const void *table = sender->session->unwind_table;
    uint32_t frame = 0;
    for (unsigned word = sample_words(sample); word > STACK_TOP_WORDS; word--)
        if (sample->stack[word - 1])
            frame = intern(sender, frame, sample->stack[word - 1] - 1);

    int64_t offset = table && sample_words(sample) ? eh_frame_return_offset(table, sample->ip) : -1;
    if (offset == 0 || offset == sizeof(uint64_t))
        frame = intern(sender, frame, sample->stack[offset != 0] - 1);
    return intern(sender, frame, sample->ip);
}

/* Replaces each sample's address with the number of its innermost frame. */
void dump_stacks(struct bp_session *session, struct capture_writer *writer, uint32_t *frames_sent)
{
    struct frame_sender sender = {.session = session, .writer = writer, .last_frame = *frames_sent};
    __builtin_memset(session->stack_slots, 0, session->stack_slot_count * sizeof(struct stack_slot));
    for (struct sample *sample = session->ring.first; sample < session->ring.head;
         sample = sample_next(sample))
        sample->ip = intern_stack(&sender, sample);
    if (sender.open)
        capture_close(writer);
    *frames_sent = sender.last_frame;
}

/* The events that had happened by the stream's last sample. */
static uint64_t covered(const struct bp_session *session, const struct stream *stream)
{
    if (stream_is_clock(session, stream))
        return stream->clock_covered;
    return session->counters.counts[stream->event].at_overflow - stream->armed;
}

/*
 * A sample in the ring weighs the mean period, which packs well. Here the weights are scaled to add up to the
 * jittered periods, skid included, that really passed.
 */
static void dump_stream(struct bp_session *session, struct capture_writer *writer,
                        const struct stream *stream, unsigned cpu)
{
    const struct ring *ring = &session->ring;
    struct sample *first = ring_find(ring, ring->first, stream->event);
    uint64_t nominal = 0, count = 0, last_tsc = 0;
    for (struct sample *sample = first; sample < ring->head;
         sample = ring_find(ring, sample_next(sample), stream->event)) {
        nominal += sample_weight(sample);
        last_tsc = sample->tsc;
        count++;
    }
    if (!count)
        return;
    uint64_t real = covered(session, stream) - stream->covered_before;
    uint64_t unit_ns =
        max_u64(nanoseconds(session, last_tsc - session->started_tsc) / count / TIME_PRECISION, 1);
    uint64_t unit_ticks = max_u64(scale(unit_ns, session->counters.platform.tsc_hz, NS_PER_SECOND), 1);

    for (struct sample *sample = first; sample < ring->head;) {
        uint64_t weight = sample_weight(sample);
        uint64_t time = 0;
        capture_open(writer, RECORD_SAMPLES);
        capture_number(writer, stream->event);
        capture_number(writer, cpu);
        capture_number(writer, max_u64((scale(2 * weight, real, nominal) + 1) / 2, 1));
        capture_number(writer, scale(unit_ticks, 1000 * NS_PER_SECOND, session->counters.platform.tsc_hz));
        do {
            uint64_t previous = time;
            time = (sample->tsc - session->started_tsc) / unit_ticks;
            capture_number(writer, sample->ip);
            capture_number(writer, time - previous);
            sample = ring_find(ring, sample_next(sample), stream->event);
        } while (sample < ring->head && sample_weight(sample) == weight && !capture_line_full(writer));
        capture_close(writer);
    }
}

static void empty_ring(struct bp_session *session)
{
    session->ring.head = session->ring.first;
    session->cost_ticks = 0;
    for (struct stream *stream = session->streams; stream < session->streams + session->stream_count;
         stream++) {
        stream->covered_before = covered(session, stream);
        stream->taken = stream->thinned = stream->lost = stream->throttled = stream->batch_cost_began = 0;
        stream->countdown = stream->batch;
    }
}

void dump_session(struct bp_session *session, struct capture_writer *writer, unsigned cpu)
{
    const struct event_list *list = &session->counters.list;
    for (unsigned event = 0; event < list->count; event++) {
        struct event_record record;
        dump_describe_event(session, event, &record);
        capture_event(writer, event, &record);
    }
    unsigned row = 0;
    for (const struct bp_region *region = session->regions; region; region = region->next)
        for (unsigned event = 0; event < region->event_count; event++)
            if (!list->events[event].unsupported)
                dump_region(writer, region, event, row++);

    if (session->stream_count)
        dump_stacks(session, writer, &(uint32_t){0});
    dump_samples(session, writer, cpu);
}

void dump_samples(struct bp_session *session, struct capture_writer *writer, unsigned cpu)
{
    for (unsigned i = 0; i < session->stream_count; i++)
        dump_stream(session, writer, &session->streams[i], cpu);
    empty_ring(session);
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
    dump_session(session, writer, cpuid_read(1, 0).ebx >> 24);
    capture_end(writer, 0);
}
