#include "host/targets/serial_input.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "host/targets/link.h"
#include "host/targets/serial_sender.h"
#include "lib/base/bits.h"

/* stdio asks for 64 KiB even if the program wants one line. So the first read is short, and each may be
 * longer. */
#define FIRST_READ_BYTES 4096U

struct serial_input {
    enum {
        IDLE,
        READING,
        SENDING
    } state;
    uint64_t id; /* of the target's latest request. They count up */
    size_t wanted, limit;
    char *frame;
    struct serial_sender sender;
};

struct serial_input *serial_input_open(int to_target)
{
    struct serial_input *input = allocate(1, sizeof *input);
    input->limit = FIRST_READ_BYTES;
    input->sender.to_target = to_target;
    return input;
}

/* A new request also shows that the last transfer arrived, in case its acknowledgement did not. */
void serial_input_hear(struct serial_input *input, const struct link_message *message)
{
    if (message->type == LINK_READ && message->id > input->id) {
        input->id = message->id;
        input->wanted = min_u64(message->total, input->limit);
        input->state = READING;
    } else if (input->state == SENDING) {
        transfer_hear(&input->sender.transfer, link_now_ms(), message);
        if (transfer_is_sent(&input->sender.transfer))
            input->state = IDLE;
    }
}

/* To the program, an error is the end of its input. */
static void read_input(struct serial_input *input)
{
    char bytes[LINK_MAX_INPUT_BYTES];
    ssize_t got = read(STDIN_FILENO, bytes, input->wanted);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;

    size_t size;
    free(input->frame);
    FILE *out = open_memstream(&input->frame, &size);
    serial_compress(out, (struct mapping){bytes, got < 0 ? 0 : (size_t)got}, (struct mapping){0});
    fclose(out);
    input->sender.transfer =
        transfer_begin(LINK_DELIVER, input->id, (const uint8_t *)input->frame, size, link_now_ms());
    input->limit = min_u64(4 * input->limit, LINK_MAX_INPUT_BYTES);
    input->state = SENDING;
}

/* We never give up on a transfer: the job's timeout ends it. */
void serial_input_attend(struct serial_input *input)
{
    if (input->state == READING && poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, 0) > 0)
        read_input(input);
    if (input->state == SENDING)
        serial_sender_write(&input->sender);
}

void serial_input_close(struct serial_input *input)
{
    free(input->frame);
    free(input);
}
