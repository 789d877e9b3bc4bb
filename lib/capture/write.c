#include "lib/capture/write.h"

#include "lib/bits.h"
#include "lib/text.h"

#define FULL_LINE 180U /* about 250 characters: little overhead, and little to lose */

static void put_fixed(struct capture_writer *writer, uint64_t value, unsigned size)
{
    for (unsigned i = 0; i < size; i++)
        writer->bytes[writer->size++] = (uint8_t)(value >> 8 * i);
}

void capture_number(struct capture_writer *writer, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        writer->bytes[writer->size++] = (uint8_t)(value | 0x80);
    writer->bytes[writer->size++] = (uint8_t)value;
}

static void begin_line(struct capture_writer *writer)
{
    writer->size = 0;
    put_fixed(writer, writer->run, 2);
    capture_number(writer, writer->line++);
    writer->header_size = writer->size;
}

void capture_begin(struct capture_writer *writer, byte_sink *sink, void *context, uint16_t run)
{
    writer->sink = sink;
    writer->context = context;
    writer->run = run;
    writer->line = 0;
    begin_line(writer);
}

void capture_flush(struct capture_writer *writer)
{
    if (writer->size == writer->header_size)
        return;
    put_fixed(writer, capture_crc(writer->bytes, writer->size), 4);

    struct text marker = text_over(writer->text, sizeof writer->text);
    text_add(&marker, CAPTURE_MARKER "%u:", CAPTURE_VERSION);
    char *out = writer->text + marker.length;
    uint32_t pending = 0;
    unsigned bits = 0;
    for (size_t i = 0; i < writer->size; i++) {
        pending = pending << 8 | writer->bytes[i];
        for (bits += 8; bits >= 6; bits -= 6)
            *out++ = capture_alphabet[pending >> (bits - 6) & 0x3F];
    }
    if (bits)
        *out++ = capture_alphabet[pending << (6 - bits) & 0x3F];
    *out++ = '\r';
    *out++ = '\n';
    writer->sink(writer->context, writer->text, (size_t)(out - writer->text));
    begin_line(writer);
}

void capture_open(struct capture_writer *writer, enum record_type type)
{
    put_fixed(writer, type, 1);
    put_fixed(writer, 0, 2);
    writer->record_start = writer->size;
}

void capture_bytes(struct capture_writer *writer, const void *bytes, size_t size)
{
    size = min_u64(size, CAPTURE_MAX_STRING);
    capture_number(writer, size);
    __builtin_memcpy(writer->bytes + writer->size, bytes, size);
    writer->size += size;
}

void capture_string(struct capture_writer *writer, const char *string)
{
    capture_bytes(writer, string, text_length(string));
}

bool capture_line_full(const struct capture_writer *writer)
{
    return writer->size >= FULL_LINE;
}

void capture_close(struct capture_writer *writer)
{
    size_t length = writer->size - writer->record_start;
    writer->bytes[writer->record_start - 2] = (uint8_t)length;
    writer->bytes[writer->record_start - 1] = (uint8_t)(length >> 8);
    if (capture_line_full(writer))
        capture_flush(writer);
}

void capture_fact(struct capture_writer *writer, const char *key, const char *value)
{
    capture_open(writer, RECORD_FACT);
    capture_string(writer, key);
    capture_string(writer, value);
    capture_close(writer);
}

static void finish_event(struct capture_writer *writer, unsigned index, const struct event_record *event)
{
    capture_number(writer, index);
    capture_string(writer, event->name);
    capture_string(writer, event->ratio_label);
    for (unsigned i = 0; i < EVENT_NUMBERS; i++)
        capture_number(writer, event->numbers[i]);
    capture_close(writer);
}

void capture_event(struct capture_writer *writer, unsigned index, const struct event_record *event)
{
    capture_open(writer, RECORD_EVENT);
    finish_event(writer, index, event);
}

void capture_core_event(struct capture_writer *writer, unsigned cpu, unsigned index,
                        const struct event_record *event)
{
    capture_open(writer, RECORD_CORE_EVENT);
    capture_number(writer, cpu);
    finish_event(writer, index, event);
}

void capture_end(struct capture_writer *writer, unsigned status)
{
    capture_open(writer, RECORD_END);
    capture_number(writer, status);
    capture_close(writer);
    capture_flush(writer);
}
