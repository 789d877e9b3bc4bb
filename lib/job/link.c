#include "lib/job/link.h"

#include <stdio.h>
#include <string.h>

#include "lib/profile/line.h"

struct relay {
    byte_sink *sink;
    void *context;
};

/* The marker differs so that a terminal's log of a conversation still reads as its captures alone. */
static void send_marked(void *context, const char *line, size_t size)
{
    const struct relay *relay = context;
    char marked[CAPTURE_MAX_LINE];
    snprintf(marked, sizeof marked, LINK_MARKER "%.*s", (int)(size - strlen(CAPTURE_MARKER)),
             line + strlen(CAPTURE_MARKER));
    relay->sink(relay->context, marked, size);
}

void link_send(const struct link_message *message, byte_sink *sink, void *context)
{
    struct capture_writer writer;
    capture_begin(&writer, send_marked, &(struct relay){sink, context}, 0);
    capture_number(&writer, message->type);
    capture_number(&writer, message->job);
    capture_number(&writer, message->offset);
    capture_number(&writer, message->total);
    capture_bytes(&writer, message->bytes, message->size);
    capture_flush(&writer);
}

bool link_parse(const char *text, struct link_message *message)
{
    struct capture_line line;
    while ((text = capture_find_line(text, LINK_MARKER, &line)) && !line.sound)
        ;
    if (!text)
        return false;
    message->type = (enum link_type)bytes_number(&line.records);
    message->job = bytes_number(&line.records);
    message->offset = bytes_number(&line.records);
    message->total = bytes_number(&line.records);
    message->size = bytes_number(&line.records);
    const uint8_t *bytes = bytes_take(&line.records, message->size);
    if (line.records.overrun || message->size > sizeof message->bytes)
        return false;
    memcpy(message->bytes, bytes, message->size);
    return true;
}
