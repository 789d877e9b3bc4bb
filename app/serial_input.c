#include "app/serial_input.h"

#include <string.h>

#include "arch/x86/io.h"
#include "arch/x86/uart.h"
#include "lib/base/bits.h"
#include "runtime/console.h"
#include "runtime/firmware_output.h"

/* Unbounded on purpose: it is the user who is being waited for, and the host's timeout still holds. */
static uint8_t next_byte(void)
{
    uint8_t byte;
    while (!uart_read(&byte))
        spin_pause();
    return byte;
}

long serial_input_read(char *bytes, size_t capacity)
{
    if (!console_is_linked() || !capacity)
        return 0;
    if (firmware_output_is_open()) {
        complain("a program can read its input only through a UART, and this machine has none");
        return -1;
    }
    struct capture_writer *writer = console_capture();
    capture_open(writer, RECORD_INPUT);
    capture_number(writer, min_u64(capacity, LINK_PART_BYTES));
    capture_close(writer);
    capture_flush(writer);

    char line[CAPTURE_MAX_LINE];
    size_t length = 0;
    struct link_message message;
    for (uint8_t byte; (byte = next_byte()) != LINK_INTERRUPT && byte != LINK_PROBE;) {
        if (byte != '\n' && length + 1 < sizeof line) {
            line[length++] = (char)byte;
            continue;
        }
        line[length] = '\0';
        bool is_sound = link_parse(line, &message);
        if (is_sound && message.type == LINK_INPUT && message.size <= capacity) {
            memcpy(bytes, message.bytes, message.size);
            return (long)message.size;
        }
        if (!is_sound && length > 1) {
            complain("the program's input was damaged on the serial line");
            break;
        }
        length = 0;
    }
    return -1;
}
