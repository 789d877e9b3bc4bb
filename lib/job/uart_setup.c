/*
 * Microsoft's "Serial Port Console Redirection Table" and "Debug Port Table 2"; ACPI 6.5, "Generic Address
 * Structure".
 */
#include "lib/job/uart_setup.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "lib/base/bits.h"

#define PHYSICAL_LIMIT    BIT64(46) /* our page tables use the addresses above for other mappings */
#define MAX_ERROR_PERCENT 3U

#define TABLE_REVISION    8U
#define SPCR_TYPE         36U
#define SPCR_ADDRESS      40U
#define SPCR_BAUD         58U
#define SPCR_CLOCK        76U /* from revision 3 */
#define SPCR_PRECISE_BAUD 80U /* from revision 4 */
#define DBG2_FIRST        36U
#define DBG2_COUNT        40U
#define DEVICE_LENGTH     1U
#define DEVICE_TYPE       12U
#define DEVICE_SUBTYPE    14U
#define DEVICE_ADDRESS_AT 18U
#define TYPE_SERIAL       0x8000U
#define GAS_BYTES         12U
#define GAS_MEMORY        0U
#define GAS_PORT          1U
#define GAS_DWORD_ACCESS  3U

static const struct uart_setup defaults = {.stride = 1, .clock_hz = UART_PC_CLOCK, .baud = UART_PC_BAUD};

uint16_t uart_setup_divisor(const struct uart_setup *setup)
{
    uint64_t ticks = UINT64_C(16) * setup->baud, divisor = (setup->clock_hz + ticks / 2) / ticks;
    uint64_t error = max_u64(divisor * ticks, setup->clock_hz) - min_u64(divisor * ticks, setup->clock_hz);
    return divisor <= UINT16_MAX && 100 * error <= MAX_ERROR_PERCENT * divisor * ticks ? (uint16_t)divisor
                                                                                       : 0;
}

static bool is_addressable(const struct uart_setup *setup)
{
    uint64_t limit = setup->bus == UART_PORT ? BIT64(16) : PHYSICAL_LIMIT;
    return setup->address <= limit - (uint64_t)UART_REGISTERS * setup->stride &&
           (setup->address || (setup->bus != UART_PORT && setup->bus != UART_MMIO));
}

/* ---- The option ---- */

static bool take(const char **text, const char *word)
{
    bool found = strncasecmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

/* Hexadecimal after 0x, and else in `base`. */
static bool take_number(const char **text, int base, uint64_t limit, uint64_t *value)
{
    char *end;
    errno = 0;
    *value = strtoull(*text, &end, strncasecmp(*text, "0x", 2) == 0 ? 16 : base);
    bool valid = isxdigit((unsigned char)**text) && end != *text && !errno && *value <= limit;
    *text = end;
    return valid;
}

/* As lspci prints it: [SEGMENT:]BUS:SLOT.FUNCTION. */
static bool take_pci_device(const char **text, uint32_t *device)
{
    uint64_t segment, bus, slot, function;
    if (!take_number(text, 16, UINT16_MAX, &segment) || !take(text, ":") ||
        !take_number(text, 16, UINT8_MAX, &bus))
        return false;
    if (!take(text, ":")) {
        slot = bus;
        bus = segment;
        segment = 0;
    } else if (!take_number(text, 16, UINT8_MAX, &slot)) {
        return false;
    }
    if (bus > UINT8_MAX || slot > 31 || !take(text, ".") || !take_number(text, 16, 7, &function))
        return false;
    *device = pci_device(segment, bus, slot, function);
    return true;
}

static bool take_location(const char **text, struct uart_setup *setup)
{
    static const struct {
        const char *name;
        enum uart_bus bus;
        uint16_t port;
    } locations[] = {{"none", UART_NONE, 0},         {"firmware", UART_FIRMWARE, 0},
                     {"com1", UART_PORT, COM1_PORT}, {"com2", UART_PORT, 0x2F8},
                     {"com3", UART_PORT, 0x3E8},     {"com4", UART_PORT, 0x2E8}};
    for (size_t i = 0; i < LENGTH(locations); i++) {
        if (take(text, locations[i].name)) {
            setup->bus = locations[i].bus;
            setup->address = locations[i].port;
            return true;
        }
    }
    if (take(text, "pci")) {
        setup->bus = UART_PCI;
        setup->pci_device = ANY_PCI_DEVICE;
        return !take(text, ":") || take_pci_device(text, &setup->pci_device);
    }
    setup->bus = take(text, "mmio:") ? UART_MMIO : UART_PORT;
    return (setup->bus == UART_MMIO || take(text, "port:")) &&
           take_number(text, 16, UINT64_MAX, &setup->address);
}

static bool take_setting(const char **text, struct uart_setup *setup)
{
    uint64_t offset = 0, value;
    const bool is_16550 = setup->bus >= UART_PORT, is_pci = setup->bus == UART_PCI;
    if (is_pci && take(text, "offset=")) {
        bool valid = take_number(text, 10, UINT32_MAX, &offset);
        setup->address = offset;
        return valid;
    }
    const struct {
        const char *name;
        bool applies;
        uint32_t *field, minimum, maximum;
    } settings[] = {
        {"baud=", is_16550, &setup->baud, 300, UINT32_MAX},
        {"clock=", is_16550, &setup->clock_hz, 1, UINT32_MAX},
        {"stride=", is_16550, &setup->stride, 1, 4096},
        {"width=", is_16550, &setup->width, 1, 4},
        {"bar=", is_pci, &setup->pci_bar, 0, 5},
    };
    for (size_t i = 0; i < LENGTH(settings); i++) {
        if (settings[i].applies && take(text, settings[i].name)) {
            bool valid = take_number(text, 10, settings[i].maximum, &value) && value >= settings[i].minimum;
            *settings[i].field = (uint32_t)value;
            setup->sets_speed |= settings[i].field == &setup->baud || settings[i].field == &setup->clock_hz;
            return valid;
        }
    }
    return false;
}

enum status uart_setup_parse_option(struct uart_setup *setup, const char *text)
{
    const char *rest = text, *part = text;
    *setup = defaults;
    bool valid = take_location(&rest, setup);
    while (valid && take(&rest, ",")) {
        part = rest;
        valid = take_setting(&rest, setup);
    }
    setup->width = setup->width ? setup->width : setup->stride % 4 ? 1 : 4;

    if (!valid || *rest)
        return fail(
            STATUS_BAD_INPUT,
            "--uart does not understand '%.*s'\n"
            "it takes com1 to com4, port:ADDRESS, mmio:ADDRESS or pci[:BUS:SLOT.FUNCTION], and then any of\n"
            ",baud=N ,clock=HZ ,stride=BYTES ,width=1|4 and for pci ,bar=N ,offset=BYTES; or firmware, or "
            "none",
            (int)strcspn(part, ","), part);
    if (!is_addressable(setup))
        return fail(STATUS_BAD_INPUT, "--uart: no UART can be at %#lx", setup->address);
    if (setup->width != 1 && (setup->width != 4 || setup->stride % 4))
        return fail(STATUS_BAD_INPUT, "--uart: the width is 1, or 4 with a stride that is a multiple of it");
    if (!uart_setup_divisor(setup))
        return fail(STATUS_BAD_INPUT,
                    "--uart: a clock of %u Hz cannot make %u baud; give the UART's own with ,clock=HZ",
                    setup->clock_hz, setup->baud);
    return STATUS_OK;
}

/* ---- ACPI ---- */

/*
 * SPCR and DBG2 use the same interface types: 0 is a full 16550, 1 a subset of one, and 0x12 a 16550 with its
 * parameters in the Generic Address Structure.
 */
static bool from_address(struct uart_setup *setup, uint64_t kind, struct bytes address)
{
    const uint64_t space = bytes_field(address, 0, 1), bits = bytes_field(address, 1, 1),
                   access = bytes_field(address, 3, 1);
    *setup = defaults;
    setup->bus = space == GAS_MEMORY ? UART_MMIO : UART_PORT;
    setup->address = bytes_field(address, 4, 8);
    setup->width = access == GAS_DWORD_ACCESS || (!access && bits == 32) ? 4 : 1;
    if (space == GAS_MEMORY)
        setup->stride = bits == 32 || setup->width == 4 ? 4 : bits == 16 ? 2 : 1;
    return (kind <= 1 || kind == 0x12) && space <= GAS_PORT && is_addressable(setup);
}

/* Unless the table gives both the clock and the baud rate, the firmware's divisor is kept. */
bool uart_setup_from_spcr(struct uart_setup *setup, struct bytes table)
{
    static const uint32_t bauds[] = {[3] = 9600, [4] = 19200, [6] = 57600, [7] = 115200};
    if (!from_address(setup, bytes_field(table, SPCR_TYPE, 1), bytes_part(table, SPCR_ADDRESS, GAS_BYTES)))
        return false;
    const uint64_t revision = bytes_field(table, TABLE_REVISION, 1), code = bytes_field(table, SPCR_BAUD, 1);
    const uint32_t clock_hz = revision >= 3 ? (uint32_t)bytes_field(table, SPCR_CLOCK, 4) : 0;
    uint32_t baud = revision >= 4 ? (uint32_t)bytes_field(table, SPCR_PRECISE_BAUD, 4) : 0;
    baud = baud || code >= LENGTH(bauds) ? baud : bauds[code];
    setup->clock_hz = clock_hz ? clock_hz : setup->clock_hz;
    setup->baud = baud ? baud : setup->baud;
    setup->sets_speed = clock_hz && baud;
    return true;
}

bool uart_setup_from_dbg2(struct uart_setup *setup, struct bytes table)
{
    uint64_t count = bytes_field(table, DBG2_COUNT, 4);
    bytes_take(&table, bytes_field(table, DBG2_FIRST, 4));
    for (uint64_t length; count-- && (length = bytes_field(table, DEVICE_LENGTH, 2));
         bytes_take(&table, length))
        if (bytes_field(table, DEVICE_TYPE, 2) == TYPE_SERIAL &&
            from_address(setup, bytes_field(table, DEVICE_SUBTYPE, 2),
                         bytes_part(table, bytes_field(table, DEVICE_ADDRESS_AT, 2), GAS_BYTES)))
            return true;
    return false;
}
