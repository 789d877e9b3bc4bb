#include "arch/x86/uart.h"

#include "arch/x86/io.h"
#include "arch/x86/tsc.h"

#define UART_DATA        0x3F8U
#define UART_IER         0x3F9U
#define IER_RECEIVED     0x01U
#define UART_FCR         0x3FAU /* reads as IIR */
#define FCR_FIFO_AT_14   0xC1U
#define IIR_FIFO_WORKS   0xC0U
#define UART_LCR         0x3FBU
#define LCR_8N1          0x03U
#define LCR_DIVISOR      0x80U /* DATA and IER become the divisor */
#define UART_MCR         0x3FCU
#define MCR_DTR_RTS_OUT2 0x0BU /* OUT2 connects the interrupt line */
#define UART_LSR         0x3FDU
#define LSR_RECEIVED     0x01U
#define LSR_CAN_WRITE    0x20U
#define LSR_IDLE         0x40U
#define NO_DEVICE        0xFFU

#define FIFO_BYTES      16U
#define UART_TIMEOUT_US 1000000U /* a full FIFO takes 0.53 s at 300 baud */

static unsigned burst = 1;
static bool stuck;

/* After one timeout, later writes only glance at the port, until it recovers. */
static bool wait_for(uint8_t status)
{
    if (port_read8(UART_LSR) & status) {
        stuck = false;
        return true;
    }
    for (uint64_t deadline = tsc_after(UART_TIMEOUT_US); !stuck; stuck = tsc_passed(deadline))
        if (port_read8(UART_LSR) & status)
            return true;
    return false;
}

void uart_drain(void)
{
    wait_for(LSR_IDLE);
}

void uart_open(void)
{
    uart_drain();
    bool set_up = (port_read8(UART_LCR) & ~LCR_DIVISOR) == LCR_8N1;
    if (!set_up) {
        port_write8(UART_LCR, LCR_DIVISOR);
        port_write8(UART_DATA, 1);
        port_write8(UART_IER, 0);
    }
    port_write8(UART_LCR, LCR_8N1);
    port_write8(UART_IER, 0);
    port_write8(UART_MCR, MCR_DTR_RTS_OUT2);
    port_write8(UART_FCR, FCR_FIFO_AT_14);
    burst = (port_read8(UART_FCR) & IIR_FIFO_WORKS) == IIR_FIFO_WORKS ? FIFO_BYTES : 1;
}

void uart_write(const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++) {
        if (i % burst == 0 && !wait_for(LSR_CAN_WRITE))
            return;
        port_write8(UART_DATA, (uint8_t)bytes[i]);
    }
}

bool uart_read(uint8_t *byte)
{
    uint8_t status = port_read8(UART_LSR);
    if (status == NO_DEVICE || !(status & LSR_RECEIVED))
        return false;
    *byte = port_read8(UART_DATA);
    return true;
}

void uart_interrupt_on_input(bool enabled)
{
    port_write8(UART_IER, enabled ? IER_RECEIVED : 0);
}
