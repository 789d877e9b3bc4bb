#include "app/serial_input.h"

#include <string.h>

#include "app/decompress.h"
#include "app/serial_receive.h"
#include "lib/job/transfer.h"
#include "runtime/console.h"
#include "runtime/firmware_output.h"
#include "runtime/machine.h"

/* Bytes that do not compress grow by a few headers. */
#define MAX_FRAME_BYTES (LINK_MAX_INPUT_BYTES + 1024U)

static void send_without_line_end(void *unused, const char *line, size_t size)
{
    (void)unused;
    console_text(line, size - strlen("\r\n"));
}

/* Nobody would repeat a lost request, so its line has two copies. The host takes the first that is undamaged.
 */
static void ask(uint64_t id, size_t size)
{
    const struct link_message request = {.type = LINK_READ, .id = id, .total = size};
    link_send(&request, send_without_line_end, NULL);
    link_send(&request, send_without_line_end, NULL);
    console_text("\n", 1);
}

/* False if the user interrupts, or a new host probes. The wait has no limit here: the host's timeout ends it.
 */
static bool receive(struct transfer_receiver *transfer)
{
    for (;;) {
        struct link_message message;
        enum serial_event event = serial_receive(&message);
        if (event == SERIAL_PROBE || event == SERIAL_INTERRUPT)
            return false;
        if (event != SERIAL_MESSAGE || message.id != transfer->id || message.total > MAX_FRAME_BYTES)
            continue;
        transfer->size = message.total;
        transfer_receive(transfer, &message);
        if (message.type != LINK_DELIVER)
            continue;

        const bool is_complete = transfer_is_received(transfer);
        if (is_complete && !serial_discard_polls(&event))
            return false;
        const struct link_message answer = transfer_answer(transfer, &message);
        console_send(&answer);
        if (is_complete)
            return true;
    }
}

long serial_input_read(char *bytes, size_t capacity)
{
    static uint64_t requests;
    if (!console_is_linked() || !capacity)
        return 0;
    if (firmware_output_is_open()) {
        complain("a program can read its input only through a UART, and this machine has none");
        return -1;
    }
    /* Free memory, and not taken: nothing else allocates until we return. */
    struct arena scratch = machine.memory;
    void *workspace = decompress_workspace(&scratch);
    struct transfer_receiver transfer = {.id = ++requests, .bytes = arena_take(&scratch, MAX_FRAME_BYTES, 1)};
    if (!workspace || !transfer.bytes) {
        complain("no memory is left for the program's input");
        return -1;
    }

    ask(transfer.id, min_u64(capacity, LINK_MAX_INPUT_BYTES));
    if (!receive(&transfer))
        return -1;
    const struct bytes frame = bytes_over(transfer.bytes, transfer.size);
    const uint64_t size = decompressed_size(frame);
    if (size > capacity || !decompress(workspace, frame, (struct bytes){0}, bytes, size)) {
        complain("the program's input was damaged on its way");
        return -1;
    }
    return (long)size;
}
