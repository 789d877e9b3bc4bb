#include "arch/x86/early_trap.h"

#include "arch/x86/io.h"
#include "arch/x86/machine_check.h"

#define GATE_PRESENT   BIT64(47)
#define FIRST_TO_CATCH 4U /* after #DB, the NMI and #BP, which are a debugger's or a profiler's */

uintptr_t early_trap_firmware_handlers[EXCEPTION_VECTORS];

static struct gate_descriptor idt[256];
static struct table_pointer firmware_idt;
static fault_handler *handler; /* NULL unless our IDT is loaded */

static void load_idt(struct table_pointer table)
{
    __asm__ volatile("lidt %0" : : "m"(table) : "memory");
}

static void catch_vector(size_t vector, uint16_t code_selector)
{
    const struct gate_descriptor found = idt[vector];
    const bool is_present = found.low & GATE_PRESENT;
    early_trap_firmware_handlers[vector] =
        is_present ? found.high << 32 | found.low >> 48 << 16 | bit_field(found.low, 15, 0) : 0;
    idt[vector] = interrupt_gate(early_trap_stubs + vector * TRAP_STUB_BYTES, code_selector,
                                 is_present ? bit_field(found.low, 34, 32) : 0);
}

void early_trap_begin(fault_handler *on_fault)
{
    const struct descriptor_tables tables = cpu_live_tables();
    firmware_idt = tables.idt;
    /* A firmware that takes no interrupts may still have the real-mode table, at 0. */
    if (tables.idt.base)
        __builtin_memcpy(idt, tables.idt.base,
                         min_u64(align_down(tables.idt.limit + 1U, sizeof *idt), sizeof idt));
    catch_vector(0, tables.code);
    for (size_t vector = FIRST_TO_CATCH; vector < EXCEPTION_VECTORS; vector++)
        catch_vector(vector, tables.code);
    handler = on_fault;
    load_idt((struct table_pointer){sizeof idt - 1, idt});
}

void early_trap_end(void)
{
    if (handler)
        load_idt(firmware_idt);
    handler = NULL;
}

void early_trap_dispatch(struct trap_frame *frame)
{
    if (frame->vector == VECTOR_MACHINE_CHECK)
        machine_check_note(0);
    handler(NULL, frame, cr2_read());
}
