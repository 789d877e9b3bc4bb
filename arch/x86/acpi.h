/* The little that we need of ACPI's tables: processors, I/O APICs, the HPET and the UART. */
#pragma once

#include "lib/base/bytes.h"

#define MAX_CPUS    512U
#define MAX_IOAPICS 16U
#define ISA_IRQS    16U
#define NO_ISA_IRQ  ISA_IRQS

struct acpi {
    uint32_t apic_ids[MAX_CPUS];
    unsigned cpu_count;
    unsigned cpus_past_limit;
    struct {
        uintptr_t address;
        uint32_t first_gsi;
    } ioapics[MAX_IOAPICS];
    unsigned ioapic_count;
    struct {
        uint32_t gsi;
        bool active_low;
    } isa[ISA_IRQS];
    bool has_8259;
    uintptr_t hpet; /* 0 if none */
    const void *fpdt;
    struct bytes spcr, dbg2;
};

/* `rsdp` may be NULL, and then nothing is found. */
void acpi_read(struct acpi *acpi, const void *rsdp);
