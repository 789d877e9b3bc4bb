#include "app/serial_receive.h"

#include "app/input.h"
#include "arch/x86/io.h"
#include "arch/x86/tsc.h"
#include "arch/x86/uart.h"
#include "runtime/firmware_output.h"

#define LINE_GAP_US     50000U /* between two characters of a line, even by way of a console server */
#define POLL_GAP_US     5000U  /* between queued polls: a character takes 4.2 ms at 2400 baud */
#define MAX_POLLS_BYTES 4096U

/* The firmware's input cannot be read with a timeout, so there it is always false. */
static bool read_within(uint64_t microseconds, uint8_t *byte)
{
    for (const uint64_t deadline = tsc_after(microseconds); !firmware_output_is_open(); spin_pause()) {
        if (uart_read(byte))
            return true;
        if (tsc_passed(deadline))
            break;
    }
    return false;
}

static bool is_control(uint8_t byte, enum serial_event *event)
{
    *event = byte == LINK_PROBE ? SERIAL_PROBE : SERIAL_INTERRUPT;
    return byte == LINK_PROBE || byte == LINK_INTERRUPT;
}

enum serial_event serial_receive(struct link_message *message)
{
    char line[CAPTURE_MAX_LINE];
    for (size_t length = 0;;) {
        uint8_t byte = input_next_byte();
        /* One wrong bit makes a C or an E a control character. Then the rest of the line follows at once. */
        for (enum serial_event event; is_control(byte, &event);)
            if (!length || !read_within(LINE_GAP_US, &byte))
                return event;
        if (byte == '\r' && !length)
            return SERIAL_ENTER;

        const bool ends_line = byte == '\r' || byte == '\n';
        if (ends_line || byte == LINK_MARKER[0]) {
            line[length] = '\0';
            length = 0;
            if (link_parse(line, message))
                return SERIAL_MESSAGE;
        }
        if (!ends_line && length + 1 < sizeof line)
            line[length++] = (char)byte;
    }
}

bool serial_discard_polls(enum serial_event *event)
{
    uint8_t byte;
    for (unsigned count = 0; count < MAX_POLLS_BYTES && read_within(POLL_GAP_US, &byte); count++)
        if (is_control(byte, event))
            return false;
    return true;
}
