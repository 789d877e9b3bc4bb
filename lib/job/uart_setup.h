/* The address and settings of a 16550 UART, from --uart or from ACPI. */
#pragma once

#include "lib/base/bytes.h"
#include "lib/util/message.h"

#define COM1_PORT      0x3F8U
#define UART_REGISTERS 8U
#define UART_PC_CLOCK  1843200U
#define UART_PC_BAUD   115200U
#define ANY_PCI_DEVICE UINT32_MAX

enum uart_bus {
    UART_NONE,
    UART_FIRMWARE, /* the firmware's Serial I/O protocol, and not our driver */
    UART_PORT,
    UART_MMIO,
    UART_PCI, /* becomes one of the two above, once its BAR is read */
};

struct uart_setup {
    enum uart_bus bus;
    uint64_t address;       /* on PCI, an offset into the BAR */
    uint32_t stride, width; /* in bytes: between registers, and of one memory access */
    uint32_t clock_hz, baud;
    bool sets_speed;     /* program the divisor even if the firmware has set the port up */
    uint32_t pci_device; /* see pci_device(), or ANY_PCI_DEVICE */
    uint32_t pci_bar;
};

static inline uint32_t pci_device(uint64_t segment, uint64_t bus, uint64_t slot, uint64_t function)
{
    return (uint32_t)(segment << 16 | bus << 8 | slot << 3 | function);
}

/* `text` is the argument of --uart. */
enum status uart_setup_parse_option(struct uart_setup *setup, const char *text);

/* Each takes a whole ACPI table, and returns false if that describes no 16550. */
bool uart_setup_from_spcr(struct uart_setup *setup, struct bytes table);
bool uart_setup_from_dbg2(struct uart_setup *setup, struct bytes table);

/* The baud rate divisor, or 0 if the clock cannot make that rate. */
uint16_t uart_setup_divisor(const struct uart_setup *setup);
