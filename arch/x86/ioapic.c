/* Intel 82093AA datasheet. A redirection entry's low half has the layout of an LVT entry. */
#include "arch/x86/ioapic.h"

#include "arch/x86/io.h"
#include "arch/x86/lvt.h"
#include "lib/bits.h"

#define IOAPIC_WINDOW         0x10U
#define IOAPIC_VERSION        0x01U
#define IOAPIC_ENTRY(pin)     (0x10U + 2 * (pin))
#define ENTRY_LOWEST_PRIORITY 0x100U
#define ENTRY_ACTIVE_LOW      0x2000U
#define LAST_DESTINATION      0xFEU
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

static bool set_entry(const struct acpi *acpi, unsigned isa_irq, uint32_t entry, uint32_t apic_id)
{
    for (unsigned i = 0; i < acpi->ioapic_count; i++) {
        uintptr_t ioapic = acpi->ioapics[i].address;
        uint32_t pin = acpi->isa[isa_irq].gsi - acpi->ioapics[i].first_gsi;
        if (pin >= pin_count(ioapic))
            continue;
        write_register(ioapic, IOAPIC_ENTRY(pin), LVT_MASKED);
        write_register(ioapic, IOAPIC_ENTRY(pin) + 1, apic_id << 24);
        write_register(ioapic, IOAPIC_ENTRY(pin),
                       entry | (acpi->isa[isa_irq].active_low ? ENTRY_ACTIVE_LOW : 0));
        return true;
    }
    return false;
}

bool ioapic_route_nmi(const struct acpi *acpi, unsigned isa_irq, uint32_t apic_id)
{
    return apic_id <= LAST_DESTINATION && set_entry(acpi, isa_irq, LVT_NMI, apic_id);
}

bool ioapic_route(const struct acpi *acpi, unsigned isa_irq, uint8_t vector, uint32_t apic_id)
{
    return apic_id <= LAST_DESTINATION && set_entry(acpi, isa_irq, vector, apic_id);
}

bool ioapic_line_in_use(const struct acpi *acpi, unsigned isa_irq)
{
    bool in_use = acpi->has_8259 && !(port_read8(PIC_MASTER_MASK) >> isa_irq & 1);
    for (unsigned i = 0; i < acpi->ioapic_count; i++) {
        uintptr_t ioapic = acpi->ioapics[i].address;
        uint32_t pin = acpi->isa[isa_irq].gsi - acpi->ioapics[i].first_gsi;
        in_use |= pin < pin_count(ioapic) && !(read_register(ioapic, IOAPIC_ENTRY(pin)) & LVT_MASKED);
    }
    return in_use;
}

void ioapic_mask(const struct acpi *acpi, unsigned isa_irq)
{
    set_entry(acpi, isa_irq, LVT_MASKED, 0);
}
