/* Any bytes as a line of text, and as a series of link messages to both ends of a transfer. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/bytes.h"
#include "lib/job/transfer.h"
#include "lib/util/alloc.h"

#define ID 1U

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

/* The CRC would stop nearly any text, so the fuzzer chooses the fields and we make the line. */
static struct link_message next_message(struct bytes *input)
{
    struct link_message message = {.type = (enum link_type)bytes_fixed(input, 1)};
    message.id = bytes_number(input);
    message.offset = bytes_number(input);
    message.total = bytes_number(input);
    message.size = bytes_number(input) % (LINK_PART_BYTES + 1);
    const struct bytes start = *input;
    for (size_t i = 0; i < message.size; i++)
        message.bytes[i] = (uint8_t)bytes_field(start, i, 1);
    return message;
}

static void parse_line(void *message, const char *line, size_t size)
{
    char *text = format_string("%.*s", (int)size, line);
    if (!link_parse(text, message))
        abort();
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size)
{
    struct link_message heard;
    char *text = allocate(size + 1, 1);
    link_parse(memcpy(text, bytes, size), &heard);
    free(text);

    struct bytes input = bytes_over(bytes, size);
    const size_t total = 1 + bytes_fixed(&input, 3) % (2 * (size_t)TRANSFER_MAX_WINDOW * LINK_PART_BYTES);
    struct transfer_receiver receiver = {.id = ID, .size = total, .bytes = allocate(total, 1)};
    struct transfer_sender sender = transfer_begin(LINK_RUN, ID, receiver.bytes, total, 0);
    for (uint64_t now_ms = 0; bytes_left(&input); now_ms += 100) {
        const struct link_message message = next_message(&input);
        link_send(&message, parse_line, &heard);
        if (heard.type != message.type || heard.id != message.id || heard.offset != message.offset ||
            heard.total != message.total || heard.size != message.size ||
            memcmp(heard.bytes, message.bytes, message.size) != 0)
            abort();

        transfer_receive(&receiver, &heard);
        transfer_hear(&sender, now_ms, &heard);
        for (struct link_message next; transfer_next(&sender, now_ms, &next);)
            if (next.type == LINK_PART && next.offset + next.size > total)
                abort();
        if (transfer_answer(&receiver, &heard).total * LINK_PART_BYTES >= total + LINK_PART_BYTES)
            abort();
    }
    free(receiver.bytes);
    return 0;
}
