#include "arch/x86/firmware_call.h"

#include "arch/x86/io.h"
#include "arch/x86/ioapic.h"
#include "arch/x86/iommu.h"
#include "arch/x86/smp.h"
#include "arch/x86/timer.h"
#include "arch/x86/uart.h"

static struct {
    const struct acpi *acpi;
    struct descriptor_tables tables;
    uint64_t cr0, cr3, cr4, cr8;
    uintptr_t stack;
    struct apic_state apic;
    uint64_t timer_line, uart_line;
    uint32_t hpet;
} firmware;

static struct cpu *caller;
static void (*pending_task)(void);

void firmware_call_on_stack(void (*function)(void), uintptr_t top);

void firmware_call_prepare(const struct acpi *acpi)
{
    firmware.acpi = acpi;
    firmware.tables = cpu_live_tables();
    firmware.cr0 = cr0_read();
    firmware.cr3 = cr3_read();
    firmware.cr4 = cr4_read();
    firmware.cr8 = cr8_read();
    firmware.stack = align_down((uintptr_t)__builtin_frame_address(0), 16);
    apic_save(&firmware.apic);
    firmware.timer_line = ioapic_save(acpi, TIMER_ISA_IRQ);
    firmware.uart_line = ioapic_save(acpi, uart_isa_irq());
    firmware.hpet = timer_save_hpet(acpi);
}

/*
 * The firmware's descriptor tables are loaded before its page tables. Loading a TSS means clearing its busy
 * bit, and the firmware's page tables may not allow that write.
 */
static void on_firmware_stack(void)
{
    timer_restore_hpet(firmware.acpi, firmware.hpet);
    ioapic_restore(firmware.acpi, uart_isa_irq(), firmware.uart_line);
    ioapic_restore(firmware.acpi, TIMER_ISA_IRQ, firmware.timer_line);
    iommu_resume_remapping(firmware.acpi);
    apic_restore(&firmware.apic);
    cpu_load_tables(&firmware.tables);
    cr3_write(firmware.cr3);
    cr4_write(firmware.cr4);
    cr0_write(firmware.cr0);
    cr8_write(firmware.cr8);
    pending_task();
    cpu_load(caller);
    iommu_stop_remapping(firmware.acpi);
}

void firmware_call(struct cpu *cpu, void (*task)(void))
{
    caller = cpu;
    pending_task = task;
    smp_take_late_wake(cpu); /* a firmware would not acknowledge it, and then get no interrupt again */
    firmware_call_on_stack(on_firmware_stack, firmware.stack);
}
