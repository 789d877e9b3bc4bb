#include "runtime/serial_port.h"

#include <stdio.h>

#include "arch/x86/acpi.h"
#include "arch/x86/uart.h"
#include "boot/firmware.h"
#include "runtime/machine.h"

const char *serial_port_name(const struct uart_setup *setup)
{
    static char name[32];
    snprintf(name, sizeof name, "%s %#lx", setup->bus == UART_PORT ? "port" : "address", setup->address);
    return name;
}

static bool find_unnamed(struct uart_setup *setup)
{
    struct acpi acpi;
    acpi_read(&acpi, machine.avoided & AVOID_ACPI ? NULL : firmware_acpi_rsdp());
    return (uart_setup_from_spcr(setup, acpi.spcr) && uart_choose(setup)) ||
           (uart_setup_from_dbg2(setup, acpi.dbg2) && uart_choose(setup)) ||
           (uart_setup_parse_option(setup, "com1") == STATUS_OK && uart_choose(setup));
}

enum status serial_port_choose(struct uart_setup *chosen, const char *option)
{
    struct uart_setup setup;
    *chosen = (struct uart_setup){.bus = UART_NONE};
    if (!option) {
        if (find_unnamed(&setup))
            *chosen = setup;
        return STATUS_OK;
    }
    if (uart_setup_parse_option(&setup, option) != STATUS_OK)
        return STATUS_BAD_INPUT;
    char message[128];
    struct text error = text_over(message, sizeof message);
    if (setup.bus == UART_PCI && !firmware_enable_pci_uart(&setup, &error))
        return fail(STATUS_FAILED, "--uart %s: %s", option, message);
    if (setup.bus >= UART_PORT && !uart_choose(&setup))
        return fail(STATUS_FAILED, "--uart %s: no UART answers at %s", option, serial_port_name(&setup));
    *chosen = setup;
    return STATUS_OK;
}
