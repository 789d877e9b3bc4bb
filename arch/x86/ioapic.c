/* Intel 82093AA datasheet. A redirection entry's low half has the layout of an LVT entry. */
#include "arch/x86/ioapic.h"

#include "arch/x86/apic.h"
#include "arch/x86/core/lvt.h"
#include "arch/x86/io.h"
#include "lib/base/bits.h"

#define IOAPIC_WINDOW         0x10U
#define IOAPIC_VERSION        0x01U
#define IOAPIC_ENTRY(pin)     (0x10U + 2 * (pin))
#define ENTRY_LOWEST_PRIORITY 0x100U
#define ENTRY_ACTIVE_LOW      0x2000U
#define PIC_MASTER_MASK       0x21U
#define PIC_SLAVE_MASK        0xA1U

static uint32_t read_register(uintptr_t ioapic, uint32_t index)
{
    mmio_write(ioapic, index);
    return mmio_read(ioapic + IOAPIC_WINDOW);
}

static void write_register(uintptr_t ioapic, uint32_t index, uint32_t value)
{
    mmio_write(ioapic, index);
    mmio_write(ioapic + IOAPIC_WINDOW, value);
}

static uint32_t pin_count(uintptr_t ioapic)
{
    return bit_field(read_register(ioapic, IOAPIC_VERSION), 23, 16) + 1;
}

void ioapic_silence(const struct acpi *acpi)
{
    if (acpi->has_8259) {
        port_write8(PIC_MASTER_MASK, 0xFF);
        port_write8(PIC_SLAVE_MASK, 0xFF);
    }
    for (unsigned i = 0; i < acpi->ioapic_count; i++) {
        uintptr_t ioapic = acpi->ioapics[i].address;
        for (uint32_t pin = pin_count(ioapic); pin--;) {
            uint32_t entry = read_register(ioapic, IOAPIC_ENTRY(pin));
            if ((entry & LVT_DELIVERY_MODE) <= ENTRY_LOWEST_PRIORITY)
                write_register(ioapic, IOAPIC_ENTRY(pin), entry | LVT_MASKED);
        }
    }
}

struct pin {
    uintptr_t ioapic; /* 0 if none has that line */
    uint32_t entry;
};

static struct pin pin_of(const struct acpi *acpi, unsigned isa_irq)
{
    for (unsigned i = 0; isa_irq != NO_ISA_IRQ && i < acpi->ioapic_count; i++) {
        uint32_t pin = acpi->isa[isa_irq].gsi - acpi->ioapics[i].first_gsi;
        if (pin < pin_count(acpi->ioapics[i].address))
            return (struct pin){acpi->ioapics[i].address, IOAPIC_ENTRY(pin)};
    }
    return (struct pin){0};
}

uint64_t ioapic_save(const struct acpi *acpi, unsigned isa_irq)
{
    struct pin pin = pin_of(acpi, isa_irq);
    return pin.ioapic ? (uint64_t)read_register(pin.ioapic, pin.entry + 1) << 32 |
                            read_register(pin.ioapic, pin.entry)
                      : LVT_MASKED;
}

bool ioapic_restore(const struct acpi *acpi, unsigned isa_irq, uint64_t entry)
{
    struct pin pin = pin_of(acpi, isa_irq);
    if (!pin.ioapic)
        return false;
    write_register(pin.ioapic, pin.entry, LVT_MASKED);
    write_register(pin.ioapic, pin.entry + 1, (uint32_t)(entry >> 32));
    write_register(pin.ioapic, pin.entry, (uint32_t)entry);
    return true;
}

static bool set_entry(const struct acpi *acpi, unsigned isa_irq, uint32_t entry, uint32_t apic_id)
{
    return isa_irq != NO_ISA_IRQ &&
           ioapic_restore(acpi, isa_irq,
                          (uint64_t)apic_id << 56 | entry |
                              (acpi->isa[isa_irq].active_low ? ENTRY_ACTIVE_LOW : 0));
}

bool ioapic_route_nmi(const struct acpi *acpi, unsigned isa_irq, uint32_t apic_id)
{
    return apic_id <= LAST_XAPIC_ID && set_entry(acpi, isa_irq, LVT_NMI, apic_id);
}

bool ioapic_route(const struct acpi *acpi, unsigned isa_irq, uint8_t vector, uint32_t apic_id)
{
    return apic_id <= LAST_XAPIC_ID && set_entry(acpi, isa_irq, vector, apic_id);
}

bool ioapic_line_in_use(const struct acpi *acpi, unsigned isa_irq)
{
    return (acpi->has_8259 && !(port_read8(PIC_MASTER_MASK) >> isa_irq & 1)) ||
           !(ioapic_save(acpi, isa_irq) & LVT_MASKED);
}

void ioapic_mask(const struct acpi *acpi, unsigned isa_irq)
{
    set_entry(acpi, isa_irq, LVT_MASKED, 0);
}
