#include "arch/x86/uart.h"

#include "arch/x86/acpi.h"
#include "arch/x86/io.h"
#include "arch/x86/tsc.h"
#include "lib/job/link.h"

#define UART_DATA        0U
#define UART_IER         1U
#define IER_RECEIVED     0x01U
#define IER_CAN_WRITE    0x02U
#define UART_FCR         2U /* reads as IIR */
#define FCR_FIFO_AT_14   0xC1U
#define IIR_FIFO_WORKS   0xC0U
#define UART_LCR         3U
#define LCR_8N1          0x03U
#define LCR_DIVISOR      0x80U /* DATA and IER become the divisor */
#define UART_MCR         4U
#define MCR_DTR_RTS_OUT2 0x0BU /* OUT2 connects the interrupt line */
#define UART_LSR         5U
#define LSR_RECEIVED     0x01U
#define LSR_CAN_WRITE    0x20U
#define LSR_IDLE         0x40U
#define NO_DEVICE        0xFFU

#define FIFO_BYTES 16U
#define PROBE_US   1000000U /* a full FIFO takes 0.53 s at 300 baud */

static struct uart_setup setup;
static unsigned burst; /* 0 until it is open */
static bool stuck, patient;
static bool interrupts_on_input;
static bool input_held; /* a lock */

static uint8_t get(unsigned index)
{
    uintptr_t address = setup.address + (uintptr_t)index * setup.stride;
    if (setup.bus == UART_PORT)
        return port_read8((uint16_t)address);
    return setup.width == 4 ? (uint8_t)mmio_read(address) : mmio_read8(address);
}

static void set(unsigned index, uint8_t value)
{
    uintptr_t address = setup.address + (uintptr_t)index * setup.stride;
    if (setup.bus == UART_PORT)
        port_write8((uint16_t)address, value);
    else if (setup.width == 4)
        mmio_write(address, value);
    else
        mmio_write8(address, value);
}

/* After one timeout, later writes only glance at the port, until it recovers. */
static bool wait_for(uint8_t status)
{
    if (get(UART_LSR) & status) {
        stuck = false;
        return true;
    }
    for (uint64_t deadline = tsc_after(burst ? LINK_PATIENCE_US : PROBE_US); !stuck;
         stuck = tsc_passed(deadline) && (!patient || get(UART_LSR) & LSR_RECEIVED))
        if (get(UART_LSR) & status)
            return true;
    return false;
}

/* An absent or powered-down device reads as all ones, and one held in reset as zeros. */
bool uart_choose(const struct uart_setup *candidate)
{
    setup = *candidate;
    burst = 0;
    stuck = false;
    if (get(UART_LSR) == NO_DEVICE || !wait_for(LSR_CAN_WRITE))
        setup.bus = UART_NONE;
    return setup.bus != UART_NONE;
}

void uart_be_patient(bool is_patient)
{
    patient = is_patient;
}

void uart_drain(void)
{
    if (burst)
        wait_for(LSR_IDLE);
}

void uart_open(void)
{
    if (setup.bus == UART_NONE)
        return;
    wait_for(LSR_IDLE);
    uint16_t divisor = uart_setup_divisor(&setup);
    if (divisor && (setup.sets_speed || (get(UART_LCR) & ~LCR_DIVISOR) != LCR_8N1)) {
        set(UART_LCR, LCR_DIVISOR);
        set(UART_DATA, (uint8_t)divisor);
        set(UART_IER, (uint8_t)(divisor >> 8));
    }
    set(UART_LCR, LCR_8N1);
    set(UART_IER, 0);
    set(UART_MCR, MCR_DTR_RTS_OUT2);
    uart_use_fifo(true);
}

void uart_use_fifo(bool enabled)
{
    set(UART_FCR, enabled ? FCR_FIFO_AT_14 : 0);
    burst = (get(UART_FCR) & IIR_FIFO_WORKS) == IIR_FIFO_WORKS ? FIFO_BYTES : 1;
}

void uart_write(const char *bytes, size_t size)
{
    for (size_t i = 0; burst && i < size; i++) {
        if (i % burst == 0 && !wait_for(LSR_CAN_WRITE))
            return;
        set(UART_DATA, (uint8_t)bytes[i]);
    }
}

bool uart_has_input(void)
{
    const uint8_t status = setup.bus != UART_NONE ? get(UART_LSR) : NO_DEVICE;
    return status != NO_DEVICE && status & LSR_RECEIVED;
}

uint8_t uart_take_input(void)
{
    return get(UART_DATA);
}

bool uart_read_held(uint8_t *byte)
{
    if (!burst || !uart_has_input())
        return false;
    *byte = uart_take_input();
    return true;
}

bool uart_read(uint8_t *byte)
{
    if (__atomic_test_and_set(&input_held, __ATOMIC_ACQUIRE))
        return false;
    const bool arrived = uart_read_held(byte);
    __atomic_clear(&input_held, __ATOMIC_RELEASE);
    return arrived;
}

unsigned uart_isa_irq(void)
{
    uint64_t port = setup.bus == UART_PORT ? setup.address : 0;
    return port == 0x3F8 || port == 0x3E8 ? 4 : port == 0x2F8 || port == 0x2E8 ? 3 : NO_ISA_IRQ;
}

static void enable_interrupts(uint8_t sources)
{
    if (burst)
        set(UART_IER, sources);
}

void uart_interrupt_on_input(bool enabled)
{
    interrupts_on_input = enabled;
    enable_interrupts(enabled ? IER_RECEIVED : 0);
}

void uart_repeat_interrupt(void)
{
    if (__atomic_test_and_set(&input_held, __ATOMIC_ACQUIRE))
        return;
    if (burst && get(UART_LSR) & LSR_RECEIVED) {
        enable_interrupts(0);
        uart_interrupt_on_input(interrupts_on_input);
    }
    __atomic_clear(&input_held, __ATOMIC_RELEASE);
}

void uart_raise_interrupt(void)
{
    enable_interrupts(IER_CAN_WRITE);
}

void uart_hold_input(void)
{
    while (__atomic_test_and_set(&input_held, __ATOMIC_ACQUIRE))
        ; /* only an NMI on another CPU can have it, and only for one read */
    enable_interrupts(0);
}

void uart_interrupt_while_held(bool enabled)
{
    enable_interrupts(enabled ? IER_RECEIVED : 0);
}

void uart_release_input(void)
{
    __atomic_clear(&input_held, __ATOMIC_RELEASE);
    uart_interrupt_on_input(interrupts_on_input);
}
