#include "lib/job/link.h"

#include <string.h>

#include "lib/profile/line.h"

void link_send(const struct link_message *message, byte_sink *sink, void *context)
{
    struct capture_writer writer;
    capture_begin(&writer, sink, context, 0);
    capture_set_prefix(&writer, LINK_MARKER "1:", 1); /* which every version of bareperf can read */
    capture_number(&writer, message->type);
    capture_number(&writer, message->id);
    capture_number(&writer, message->offset);
    capture_number(&writer, message->total);
    capture_bytes(&writer, message->bytes, message->size);
    capture_flush(&writer);
}

bool link_parse(const char *text, struct link_message *message)
{
    struct capture_line line;
    do
        text = capture_find_line(text, LINK_MARKER, &line);
    while (text && !line.sound);
    if (!text)
        return false;
    message->type = (enum link_type)bytes_number(&line.records);
    message->id = bytes_number(&line.records);
    message->offset = bytes_number(&line.records);
    message->total = bytes_number(&line.records);
    message->size = bytes_number(&line.records);
    const uint8_t *bytes = bytes_take(&line.records, message->size);
    if (line.records.overrun || message->size > sizeof message->bytes)
        return false;
    memcpy(message->bytes, bytes, message->size);
    return true;
}

uint64_t link_base_id(const void *bytes, size_t size)
{
    return (uint64_t)size << 32 | capture_crc(bytes, size);
}
