/* What `doctor` tries while the machine is still the firmware's. It prints no table's contents: some hold
 * serial numbers. */
#include <stdio.h>

#include "app/doctor/step.h"
#include "arch/x86/core/access.h"
#include "arch/x86/core/cpuid_bits.h"
#include "arch/x86/io.h"
#include "arch/x86/ioapic.h"
#include "arch/x86/timer.h"
#include "arch/x86/tsc.h"
#include "arch/x86/uart.h"
#include "runtime/machine.h"

#define TABLE_REVISION 8U

/* As `cpuid -r` prints it, for `info --cpuid`. The serial number's leaf, 3, is not among them. */
static void show_leaf(uint32_t leaf, uint32_t subleaf)
{
    const struct cpuid_leaf value = cpuid_read(leaf, subleaf);
    if (leaf <= cpuid_read(leaf & LEAF_EXTENDED, 0).eax)
        printf("   0x%08x 0x%02x: eax=0x%08x ebx=0x%08x ecx=0x%08x edx=0x%08x\n", leaf, subleaf, value.eax,
               value.ebx, value.ecx, value.edx);
}

void doctor_describe_machine(void)
{
    static const uint32_t leaves[][2] = {
        {LEAF_VENDOR},
        {LEAF_SIGNATURE},
        {LEAF_MWAIT},
        {LEAF_POWER},
        {LEAF_FEATURES},
        {LEAF_FEATURES, 1},
        {LEAF_PERFMON},
        {LEAF_CORE_TYPE},
        {LEAF_PERFMON_EXT},
        {LEAF_PERFMON_EXT, PERFMON_EXT_COUNTERS},
        {LEAF_PERFMON_EXT, PERFMON_EXT_EVENTS},
        {LEAF_EXTENDED},
        {LEAF_AMD_FEATURES},
        {LEAF_ADVANCED_POWER},
        {LEAF_AMD_PERFMON},
    };
    const struct firmware_facts *firmware = &machine.firmware;
    printf("firmware: %s, revision 0x%x, UEFI %u.%u\n", firmware->vendor, firmware->revision,
           firmware->uefi_revision >> 16, firmware->uefi_revision & UINT16_MAX);
    printf("CR0 0x%lx, CR4 0x%lx, APIC base 0x%lx, TSC %lu Hz (%s)\nCPU:\n", cr0_read(), cr4_read(),
           apic_mode(), tsc_hz(), tsc_source());
    for (size_t i = 0; i < LENGTH(leaves); i++)
        show_leaf(leaves[i][0], leaves[i][1]);
}

static void show_table(void *unused, struct bytes table)
{
    char signature[5];
    (void)unused;
    snprintf(signature, sizeof signature, "%.4s", (const char *)table.next);
    make_printable(signature);
    printf("  %s, revision %u, %zu bytes\n", signature, table.next[TABLE_REVISION], bytes_left(&table));
}

static bool has_tables(void)
{
    return machine.firmware.acpi_rsdp;
}

static enum outcome read_tables(const struct step *step)
{
    const struct acpi *acpi = &machine.acpi;
    struct node_range range;
    (void)step;
    machine_read_acpi(examination.avoided);
    acpi_for_each_table(machine.firmware.acpi_rsdp, show_table, NULL);
    printf("  %u CPUs, %u I/O APICs, %u IOMMUs, %s 8259; IRQ 0 is GSI %u\n",
           acpi->cpu_count + acpi->cpus_past_limit, acpi->ioapic_count, acpi->iommu_count,
           acpi->has_8259 ? "an" : "no", acpi->isa[TIMER_ISA_IRQ].gsi);
    for (unsigned i = 0; acpi_node_range(acpi, i, &range); i++)
        printf("  node %u has memory from 0x%lx to 0x%lx\n", range.node, range.start, range.end);
    return OUTCOME_PASSED;
}

static bool has_ioapic(void)
{
    return machine.acpi.ioapic_count;
}

static enum outcome read_ioapic(const struct step *step)
{
    (void)step;
    printf("  IRQ 0's entry is 0x%lx\n", ioapic_save(&machine.acpi, TIMER_ISA_IRQ));
    return OUTCOME_PASSED;
}

static bool has_hpet(void)
{
    return machine.acpi.hpet;
}

static enum outcome read_hpet(const struct step *step)
{
    (void)step;
    printf("  at 0x%lx, its configuration is 0x%x\n", machine.acpi.hpet, timer_save_hpet(&machine.acpi));
    return OUTCOME_PASSED;
}

/* The first UART that answers is the one to use. */
static enum outcome probe(const struct uart_setup *setup, const char *option, bool is_usual)
{
    const bool answers = uart_choose(setup);
    char name[sizeof examination.uart_option];
    if (setup->bus == UART_PORT)
        snprintf(name, sizeof name, "port:%lx", setup->address);
    else
        snprintf(name, sizeof name, "mmio:%lx,stride=%u,width=%u", setup->address, setup->stride,
                 setup->width);
    if (answers)
        printf("  a UART answers at %s\n", name);
    if (answers && machine.uart.bus == UART_NONE) {
        machine.uart = *setup;
        snprintf(examination.uart_option, sizeof examination.uart_option, "%s", option ? option : name);
        examination.uart_is_usual = is_usual;
    }
    if (machine.uart.bus >= UART_PORT)
        uart_choose(&machine.uart);
    return answers ? OUTCOME_PASSED : OUTCOME_ABSENT;
}

static enum outcome probe_named(const char *option, bool is_usual)
{
    struct uart_setup setup;
    char message[128];
    struct text error = text_over(message, sizeof message);
    if (uart_setup_parse_option(&setup, option) != STATUS_OK)
        return OUTCOME_FAILED;
    if (setup.bus == UART_PCI && !firmware_enable_pci_uart(&setup, &error)) {
        printf("  %s\n", message);
        return OUTCOME_ABSENT;
    }
    if (setup.bus >= UART_PORT)
        return probe(&setup, option, is_usual);
    machine.uart = setup;
    snprintf(examination.uart_option, sizeof examination.uart_option, "%s", option);
    return OUTCOME_PASSED;
}

static bool names_uart(void)
{
    return examination.settings->uart;
}

static enum outcome probe_asked(const struct step *step)
{
    (void)step;
    return probe_named(examination.settings->uart, false) == OUTCOME_PASSED ? OUTCOME_PASSED : OUTCOME_FAILED;
}

static bool has_spcr(void)
{
    return machine.acpi.spcr.next;
}

static enum outcome probe_spcr(const struct step *step)
{
    struct uart_setup setup;
    (void)step;
    return uart_setup_from_spcr(&setup, machine.acpi.spcr) ? probe(&setup, NULL, true) : OUTCOME_ABSENT;
}

static bool has_dbg2(void)
{
    return machine.acpi.dbg2.next;
}

static enum outcome probe_dbg2(const struct step *step)
{
    struct uart_setup setup;
    (void)step;
    return uart_setup_from_dbg2(&setup, machine.acpi.dbg2) ? probe(&setup, NULL, true) : OUTCOME_ABSENT;
}

static enum outcome probe_usual(const struct step *step)
{
    return probe_named(step->uart, true);
}

static enum outcome probe_unusual(const struct step *step)
{
    return probe_named(step->uart, false);
}

/* clang-format off */
#define TABLE_STEPS \
    {"reading ACPI's tables", has_tables, read_tables, AVOID_ACPI, NULL}, \
    {"reading the I/O APIC", has_ioapic, read_ioapic, AVOID_ACPI, NULL}, \
    {"reading the HPET", has_hpet, read_hpet, AVOID_HPET, NULL}

const struct step table_steps[] = {TABLE_STEPS, {0}};

const struct step firmware_steps[] = {
    TABLE_STEPS,
    {"probing the UART of --uart", names_uart, probe_asked, 0, ""},
    {"probing the UART of SPCR", has_spcr, probe_spcr, 0, ""},
    {"probing the UART of DBG2", has_dbg2, probe_dbg2, 0, ""},
    {"probing COM1", NULL, probe_usual, 0, "com1"},
    {"probing COM2", NULL, probe_unusual, 0, "com2"},
    {"probing COM3", NULL, probe_unusual, 0, "com3"},
    {"probing COM4", NULL, probe_unusual, 0, "com4"},
    {"probing for a PCI serial card", NULL, probe_unusual, 0, "pci"},
    {0},
};
/* clang-format on */
