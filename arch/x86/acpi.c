/* ACPI 6.5, "ACPI System Description Tables"; IA-PC HPET 1.0a, "The ACPI 2.0 HPET Description Table". */
#include "arch/x86/acpi.h"

#define RSDP_REVISION      15U
#define RSDP_RSDT          16U
#define RSDP_XSDT          24U
#define TABLE_LENGTH       4U
#define TABLE_HEADER_BYTES 36U
#define HPET_ADDRESS       44U
#define MADT_PCAT_COMPAT   1U
#define CPU_ENABLED        1U
#define POLARITY_LOW       3U

enum madt_entry {
    MADT_LOCAL_APIC = 0,
    MADT_IOAPIC = 1,
    MADT_OVERRIDE = 2,
    MADT_LOCAL_X2APIC = 9,
};

static uint64_t field(const uint8_t *table, size_t offset, unsigned size)
{
    return bytes_fixed(&(struct bytes){table + offset, table + offset + size, false}, size);
}

static struct bytes whole(const uint8_t *table)
{
    return bytes_over(table, field(table, TABLE_LENGTH, 4));
}

static struct bytes body(const uint8_t *table)
{
    struct bytes bytes = whole(table);
    bytes_take(&bytes, TABLE_HEADER_BYTES);
    return bytes;
}

static void add_cpu(struct acpi *acpi, uint64_t apic_id, uint64_t flags)
{
    for (unsigned i = 0; i < acpi->cpu_count; i++)
        if (acpi->apic_ids[i] == apic_id)
            return;
    if (!(flags & CPU_ENABLED))
        return;
    if (acpi->cpu_count < MAX_CPUS)
        acpi->apic_ids[acpi->cpu_count++] = (uint32_t)apic_id;
    else
        acpi->cpus_past_limit++;
}

static void read_madt(struct acpi *acpi, struct bytes madt)
{
    bytes_take(&madt, 4);
    acpi->has_8259 = bytes_fixed(&madt, 4) & MADT_PCAT_COMPAT;
    while (bytes_left(&madt) >= 2 && madt.next[1] >= 2) {
        const uint8_t *entry = bytes_take(&madt, madt.next[1]);
        if (!entry)
            return;
        if (entry[0] == MADT_LOCAL_APIC) {
            add_cpu(acpi, entry[3], field(entry, 4, 4));
        } else if (entry[0] == MADT_LOCAL_X2APIC) {
            add_cpu(acpi, field(entry, 4, 4), field(entry, 8, 4));
        } else if (entry[0] == MADT_IOAPIC && acpi->ioapic_count < MAX_IOAPICS) {
            acpi->ioapics[acpi->ioapic_count].address = field(entry, 4, 4);
            acpi->ioapics[acpi->ioapic_count++].first_gsi = (uint32_t)field(entry, 8, 4);
        } else if (entry[0] == MADT_OVERRIDE && entry[3] < ISA_IRQS) {
            acpi->isa[entry[3]].gsi = (uint32_t)field(entry, 4, 4);
            acpi->isa[entry[3]].active_low = (entry[8] & POLARITY_LOW) == POLARITY_LOW;
        }
    }
}

void acpi_read(struct acpi *acpi, const void *rsdp)
{
    __builtin_memset(acpi, 0, sizeof *acpi);
    for (uint32_t irq = 0; irq < ISA_IRQS; irq++)
        acpi->isa[irq].gsi = irq;
    if (!rsdp)
        return;

    unsigned pointer_size = field(rsdp, RSDP_REVISION, 1) >= 2 && field(rsdp, RSDP_XSDT, 8) ? 8 : 4;
    struct bytes root =
        body((const uint8_t *)field(rsdp, pointer_size == 8 ? RSDP_XSDT : RSDP_RSDT, pointer_size));
    while (bytes_left(&root)) {
        const uint8_t *table = (const uint8_t *)bytes_fixed(&root, pointer_size);
        if (table && __builtin_memcmp(table, "APIC", 4) == 0)
            read_madt(acpi, body(table));
        else if (table && __builtin_memcmp(table, "HPET", 4) == 0)
            acpi->hpet = field(table, HPET_ADDRESS, 8);
        else if (table && __builtin_memcmp(table, "FPDT", 4) == 0)
            acpi->fpdt = table;
        else if (table && __builtin_memcmp(table, "SPCR", 4) == 0)
            acpi->spcr = whole(table);
        else if (table && __builtin_memcmp(table, "DBG2", 4) == 0)
            acpi->dbg2 = whole(table);
    }
}
