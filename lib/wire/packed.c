#include "lib/wire/packed.h"

#include "lib/base/bits.h"
#include "lib/base/text.h"

#define AREA_REACH      0x8000U /* an address this close to an area's last one belongs to it */
#define FIELD_BITS      4U
#define SPAN_KIND_BITS  4U
#define FIRST_GAP_UNITS 20U

/* A type is sent as its place in one of these lists: the one for the last sample, frame or span. */
static const uint8_t after_sample[ITEM_TYPES] = {
    ITEM_SAMPLE, ITEM_FRAME,    ITEM_EVENT, ITEM_DETAILS, ITEM_WEIGHT, ITEM_CLOCK,
    ITEM_END,    ITEM_INFERRED, ITEM_SPAN,  ITEM_SYMBOL,  ITEM_CALLEE, ITEM_NEWEST_SAMPLE,
};
static const uint8_t after_frame[ITEM_TYPES] = {
    ITEM_CALLEE,  ITEM_NEWEST_SAMPLE, ITEM_SYMBOL, ITEM_EVENT, ITEM_FRAME, ITEM_INFERRED,
    ITEM_DETAILS, ITEM_WEIGHT,        ITEM_CLOCK,  ITEM_SPAN,  ITEM_END,   ITEM_SAMPLE,
};
static const uint8_t after_span[ITEM_TYPES] = {
    ITEM_SPAN,   ITEM_FRAME, ITEM_END,     ITEM_SYMBOL,   ITEM_CLOCK,  ITEM_EVENT,
    ITEM_WEIGHT, ITEM_SAMPLE, ITEM_DETAILS, ITEM_INFERRED, ITEM_CALLEE, ITEM_NEWEST_SAMPLE,
};

void packed_begin(struct packed *packed, struct bit_stream stream, uint64_t newest_frame)
{
    __builtin_memset(packed, 0, sizeof *packed);
    packed->stream = stream;
    packed->newest_frame = packed->caller = packed->sample_frame =
        stream_number(&packed->stream, newest_frame, 12);
    packed->likeliest_types = after_sample;
    packed->gap_16ths = UINT64_C(16) * FIRST_GAP_UNITS;
    packed->lengths = (typeof(packed->lengths)){
        .caller = MEAN_LENGTH(6),
        .same_area = MEAN_LENGTH(11),
        .other_area = MEAN_LENGTH(12),
        .sample_frame = MEAN_LENGTH(7),
        .gap = MEAN_LENGTH(4),
        .span_began = MEAN_LENGTH(8),
        .span_duration = MEAN_LENGTH(6),
        .span_subject = MEAN_LENGTH(4),
    };
}

enum item_type packed_type(struct packed *packed, enum item_type type)
{
    unsigned place = 0;
    while (packed->stream.out && packed->likeliest_types[place] != type)
        place++;
    type = packed->likeliest_types[stream_unary(&packed->stream, place, ITEM_TYPES - 1)];
    packed->inferred ^= type == ITEM_INFERRED;
    return type;
}

bool packed_is_after_frame(const struct packed *packed)
{
    return packed->likeliest_types == after_frame;
}

uint64_t packed_sample(struct packed *packed, enum item_type type, uint64_t frame, uint64_t time)
{
    struct bit_stream *stream = &packed->stream;
    if (type == ITEM_NEWEST_SAMPLE)
        frame = packed->newest_frame;
    else
        frame = packed->sample_frame =
            stream_near(stream, frame, packed->sample_frame, &packed->lengths.sample_frame);

    /* The expected gap is a moving average, in which one long pause counts for little. */
    const uint64_t expected = packed->gap_16ths / 16;
    const uint64_t gap = stream_near(stream, time - packed->clock.time, expected, &packed->lengths.gap);
    packed->gap_16ths += min_u64(gap, 2 * expected + 16) - expected;
    packed->clock.time += gap;
    if (packed->weights[packed->event] == PACKED_ELAPSED)
        packed->elapsed_from = packed->clock.time;
    packed->likeliest_types = after_sample;
    return frame;
}

/* Stacks go to and fro among a few images, so an address is sent as an area and a distance within it. */
static uint64_t code_address(struct packed *packed, uint64_t address)
{
    struct bit_stream *stream = &packed->stream;
    uint64_t *areas = packed->areas;
    unsigned area = 0;
    while (stream->out && area < PACKED_AREAS && address - areas[area] + AREA_REACH >= 2 * AREA_REACH)
        area++;
    area = (unsigned)min_u64(stream_number(stream, area, 0), PACKED_AREAS);

    if (area == PACKED_AREAS)
        address = areas[0] + unzigzag(stream_number(stream, zigzag(address - areas[0]), 22));
    else
        address = stream_near(stream, address, areas[area],
                              area ? &packed->lengths.other_area : &packed->lengths.same_area);
    for (area -= area == PACKED_AREAS; area; area--)
        areas[area] = areas[area - 1];
    return areas[0] = address;
}

void packed_frame(struct packed *packed, enum item_type type, uint64_t *caller, uint64_t *address)
{
    if (type == ITEM_CALLEE)
        *caller = packed->newest_frame;
    else
        *caller = packed->caller =
            stream_near(&packed->stream, *caller, packed->caller, &packed->lengths.caller);
    *address = code_address(packed, *address);
    packed->newest_frame++;
    packed->likeliest_types = after_frame;
}

/* It is sent just after the first frame that lies in it. */
void packed_symbol(struct packed *packed, uint64_t *address, uint64_t *size)
{
    *address = packed->areas[0] - stream_number(&packed->stream, packed->areas[0] - *address, 7);
    *size = stream_number(&packed->stream, *size, 8);
}

/* Few spans have these. */
static void code_span_extras(struct packed *packed, struct span *span)
{
    struct bit_stream *stream = &packed->stream;
    span->calls = stream_number(stream, span->calls, 0);
    span->amount = packed->span.amount =
        stream_near(stream, span->amount, packed->span.amount, &packed->lengths.span_amount);
    span->count_count = stream_unary(stream, span->count_count, SPAN_MAX_COUNTS);
    for (unsigned i = 0; i < span->count_count; i++)
        span->counts[i] = stream_adaptive(stream, span->counts[i], &packed->lengths.span_counts);
}

void packed_span(struct packed *packed, struct span *span)
{
    struct bit_stream *stream = &packed->stream;
    struct span *last = &packed->span;
    if (stream_bits(stream, span->kind != last->kind || span->caller != last->caller, 1)) {
        last->kind = (enum span_kind)stream_bits(stream, span->kind, SPAN_KIND_BITS);
        last->caller = (uint32_t)stream_near(stream, span->caller, last->caller, &packed->lengths.caller);
    }
    span->kind = last->kind;
    span->caller = last->caller;
    span->subject = last->subject =
        (uint32_t)stream_near(stream, span->subject, last->subject, &packed->lengths.span_subject);

    const uint64_t last_duration = last->duration_ns / SPAN_UNIT_NS;
    span->began_ns = last->began_ns =
        SPAN_UNIT_NS * stream_near(stream, span->began_ns / SPAN_UNIT_NS,
                                   last->began_ns / SPAN_UNIT_NS + last_duration, &packed->lengths.span_began);
    span->duration_ns = last->duration_ns =
        SPAN_UNIT_NS * stream_adaptive(stream, (span->duration_ns + SPAN_UNIT_NS / 2) / SPAN_UNIT_NS,
                                   &packed->lengths.span_duration);
    if (stream_bits(stream, span->calls || span->amount || span->count_count, 1))
        code_span_extras(packed, span);
    packed->likeliest_types = after_span;
}

void packed_string(struct packed *packed, const char *text, char room[CAPTURE_MAX_STRING + 1])
{
    size_t length = text ? min_u64(text_length(text), CAPTURE_MAX_STRING) : 0;
    length = min_u64(stream_number(&packed->stream, length, 0), CAPTURE_MAX_STRING);
    for (size_t i = 0; i < length; i++) {
        const uint64_t c = stream_bits(&packed->stream, text ? (uint8_t)text[i] : 0, 8);
        if (room)
            room[i] = (char)c;
    }
    if (room)
        room[length] = '\0';
}

static void code_branches(struct packed *packed, struct sample_details *details, struct branch_record *room)
{
    const size_t count = stream_number(&packed->stream, min_u64(details->branch_count, SAMPLE_MAX_BRANCHES), 4);
    details->branch_count = min_u64(count, SAMPLE_MAX_BRANCHES);
    for (size_t i = 0; i < details->branch_count; i++) {
        struct branch_record branch = room ? (struct branch_record){0} : details->branches[i];
        branch.to = code_address(packed, branch.to);
        branch.from = code_address(packed, branch.from);
        if (room)
            room[i] = branch;
    }
    if (room)
        details->branches = room;
}

void packed_details(struct packed *packed, struct sample_details *details,
                    struct branch_record room[SAMPLE_MAX_BRANCHES])
{
    struct bit_stream *stream = &packed->stream;
    details->fields = (unsigned)stream_bits(stream, details->fields, FIELD_BITS);
    if (details->fields & SAMPLE_FLAGS)
        details->flags = (uint32_t)stream_number(stream, details->flags, 1);
    if (details->fields & SAMPLE_DATA_ADDRESS)
        details->data_address = packed->data_address =
            stream_near(stream, details->data_address, packed->data_address, &packed->lengths.data_address);
    if (details->fields & SAMPLE_TASK)
        details->task = packed->task = stream_near(stream, details->task, packed->task, &packed->lengths.task);
    if (details->fields & SAMPLE_BRANCHES)
        code_branches(packed, details, room);
}

void packed_clock(struct packed *packed, struct packed_clock clock)
{
    packed->clock.cpu = stream_number(&packed->stream, clock.cpu, 0);
    packed->clock.unit_ns = stream_number(&packed->stream, clock.unit_ns, 14);
    packed->clock.time = packed->elapsed_from = stream_number(&packed->stream, clock.time, 18);
}

void packed_event(struct packed *packed, unsigned event)
{
    packed->event = (unsigned)(stream_number(&packed->stream, event, 1) % CAPTURE_MAX_EVENTS);
}

void packed_weight(struct packed *packed, uint64_t weight_plus_one)
{
    uint64_t *weight = &packed->weights[packed->event];
    *weight = stream_near(&packed->stream, weight_plus_one, *weight, &packed->lengths.weight);
}
