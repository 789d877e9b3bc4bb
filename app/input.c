#include "app/input.h"

#include "app/serial_input.h"
#include "arch/x86/core/hypervisor.h"
#include "arch/x86/io.h"
#include "arch/x86/tsc.h"
#include "arch/x86/uart.h"
#include "runtime/channel.h"
#include "runtime/firmware_output.h"
#include "runtime/serial_wait.h"

/* A real UART has two bytes of room left when it interrupts, so a line that is busy is polled. */
#define POLL_US 100000U

static bool poll_uart(uint8_t *byte)
{
    const uint64_t deadline = tsc_after(hypervisor_name() ? 0 : POLL_US);
    while (!uart_read(byte)) {
        if (tsc_passed(deadline))
            return false;
        spin_pause();
    }
    return true;
}

uint8_t input_next_byte(void)
{
    uint8_t byte;
    if (firmware_output_is_open())
        return firmware_input_read();
    if (uart_read(&byte) || poll_uart(&byte))
        return byte;
    const struct serial_wait wait = serial_wait_begin();
    byte = serial_wait_byte(&wait);
    serial_wait_end(&wait);
    return byte;
}

long input_read(char *bytes, size_t capacity)
{
    return channel_in_use() ? channel_read(CHANNEL_WANTS_INPUT, bytes, capacity)
                            : serial_input_read(bytes, capacity);
}

void input_unread(size_t size)
{
    if (channel_in_use())
        channel_unread(size);
}
