/*
 * Intel SDM vol. 3A, "Protected-Mode Memory Management", "64-Bit Mode IDT" and "Task Management in 64-bit
 * Mode".
 */
#include "arch/x86/cpu.h"

#include "arch/x86/core/access.h"
#include "arch/x86/io.h"
#include "include/bareperf.h"

#define RUNTIME_STACK_BYTES   0x20000U
#define INTERRUPT_STACK_BYTES 0x4000U
#define NESTED_STACK_BYTES    0x1000U

#define DESCRIPTOR_CODE   UINT64_C(0x00AF9B000000FFFF)
#define DESCRIPTOR_DATA   UINT64_C(0x00CF93000000FFFF)
#define DESCRIPTOR_RING_3 (UINT64_C(3) << 45)
#define TYPE_TSS          UINT64_C(0x89)
#define TYPE_TSS_BUSY     UINT64_C(0x02)
#define TYPE_INTERRUPT    UINT64_C(0x8E)

#define CR4_PGE              BIT64(7)
#define BLOCK_ALL_INTERRUPTS 15U

/* What lies at the top of each interrupt stack. Only the NMI stack's TSS is in use. */
struct __attribute__((aligned(16))) stack_top {
    struct stack_anchor anchor;
    struct task_state tss;
};
_Static_assert(sizeof(struct return_frame) + offsetof(struct stack_top, tss.interrupt_stacks[STACK_NMI]) ==
                   NMI_FRAME_TO_IST,
               "nmi_stub disagrees");
_Static_assert(INTERRUPT_STACK_BYTES == NMI_NESTED_BELOW, "the nested NMIs' stack lies just below the other");

static uintptr_t anchor_address(const struct cpu *cpu, enum interrupt_stack stack)
{
    return cpu->interrupt_stacks[stack].high - sizeof(struct stack_top);
}

struct gate_descriptor interrupt_gate(const char *entry, uint16_t selector, unsigned ist)
{
    uint64_t address = (uintptr_t)entry;
    return (struct gate_descriptor){
        .low = bit_field(address, 15, 0) | (uint64_t)selector << 16 | (uint64_t)ist << 32 |
               TYPE_INTERRUPT << 40 | (uint64_t)bit_field(address, 31, 16) << 48,
        .high = address >> 32,
    };
}

static enum interrupt_stack stack_for(size_t vector)
{
    return vector == VECTOR_NMI                                              ? STACK_NMI
           : vector == VECTOR_DOUBLE_FAULT || vector == VECTOR_MACHINE_CHECK ? STACK_ABORT
                                                                             : STACK_TRAP;
}

void task_state_describe(struct task_state *state, uint64_t descriptor[2])
{
    uint64_t tss = (uintptr_t)state;
    state->io_map = sizeof *state;
    descriptor[0] = (sizeof *state - 1) | (uint64_t)bit_field(tss, 23, 0) << 16 | TYPE_TSS << 40 |
                    (uint64_t)bit_field(tss, 31, 24) << 56;
    descriptor[1] = tss >> 32;
}

/* They may be in use, with NMIs arriving, so no entry is ever wrong. */
static void fill_tables(struct cpu *cpu)
{
    cpu->gdt[SELECTOR_CODE / 8] = DESCRIPTOR_CODE;
    cpu->gdt[SELECTOR_DATA / 8] = DESCRIPTOR_DATA;
    cpu->gdt[SELECTOR_USER_DATA / 8] = DESCRIPTOR_DATA | DESCRIPTOR_RING_3;
    cpu->gdt[SELECTOR_USER_CODE / 8] = DESCRIPTOR_CODE | DESCRIPTOR_RING_3;
    task_state_describe(cpu->tss, &cpu->gdt[SELECTOR_TSS / 8]);
    for (enum interrupt_stack stack = 0; stack < INTERRUPT_STACKS; stack++)
        cpu->tss->interrupt_stacks[stack] = anchor_address(cpu, stack);

    for (size_t vector = 0; vector < LENGTH(cpu->idt); vector++)
        cpu->idt[vector] =
            interrupt_gate(vector == VECTOR_NMI ? nmi_stub : trap_stubs + vector * TRAP_STUB_BYTES,
                           SELECTOR_CODE, stack_for(vector) + 1);
}

struct cpu *cpu_create(struct paging *paging, unsigned index, fault_handler *on_fault)
{
    struct cpu *cpu = arena_take(paging->memory, sizeof *cpu, PAGE_BYTES);
    if (!cpu)
        return NULL;
    __builtin_memset(cpu, 0, sizeof *cpu);
    cpu->index = index;
    cpu->on_fault = on_fault;
    cpu->page_table = (uintptr_t)paging->root;
    if (!paging_stack(paging, RUNTIME_STACK_BYTES, &cpu->stack))
        return NULL;
    for (enum interrupt_stack stack = 0; stack < INTERRUPT_STACKS; stack++)
        if (!paging_stack(paging, INTERRUPT_STACK_BYTES + (stack == STACK_NMI ? NESTED_STACK_BYTES : 0),
                          &cpu->interrupt_stacks[stack]))
            return NULL;
    cpu->tss = &((struct stack_top *)anchor_address(cpu, STACK_NMI))->tss;
    return cpu;
}

/* Context: NMI. */
static enum bp_nmi handle_nothing(struct direct_nmi *self, uintptr_t ip, uintptr_t sp, uintptr_t fp)
{
    (void)self, (void)ip, (void)sp, (void)fp;
    return BP_NMI_FOREIGN;
}

void cpu_set_direct_nmi(struct cpu *cpu, struct direct_nmi *direct)
{
    static struct direct_nmi none = {handle_nothing};
    ((volatile struct stack_anchor *)anchor_address(cpu, STACK_NMI))->direct = direct ? direct : &none;
}

struct descriptor_tables cpu_live_tables(void)
{
    struct descriptor_tables tables;
    __asm__ volatile("sgdt %0; sidt %1; mov %%cs, %2; mov %%ds, %3; str %4"
                     : "=m"(tables.gdt), "=m"(tables.idt), "=m"(tables.code), "=m"(tables.data),
                       "=m"(tables.task));
    return tables;
}

void cpu_load_tables(const struct descriptor_tables *tables)
{
    __asm__ volatile("lgdt %0\n"
                     "push %1\n"
                     "lea 1f(%%rip), %%rax\n"
                     "push %%rax\n"
                     "lretq\n"
                     "1: mov %w2, %%ss; mov %w2, %%ds; mov %w2, %%es; mov %w2, %%fs; mov %w2, %%gs"
                     :
                     : "m"(tables->gdt), "r"((uint64_t)tables->code), "r"(tables->data)
                     : "rax", "memory");
    /* LTR marks its descriptor busy, and refuses one that is. A TR may be left over from an older GDT. */
    if (tables->task && tables->task + 15U <= tables->gdt.limit) {
        ((volatile uint64_t *)tables->gdt.base)[tables->task / 8] &= ~(TYPE_TSS_BUSY << 40);
        __asm__ volatile("ltr %0" : : "m"(tables->task) : "memory");
    }
    __asm__ volatile("lidt %0" : : "m"(tables->idt) : "memory");
}

struct cpu *cpu_current(void)
{
    return (struct cpu *)((uintptr_t)cpu_live_tables().idt.base - offsetof(struct cpu, idt));
}

struct return_frame *cpu_nmi_frame(const struct cpu *cpu)
{
    return (struct return_frame *)anchor_address(cpu, STACK_NMI) - 1;
}

static void load_own_tables(struct cpu *cpu)
{
    interrupts_disable();
    cr4_write(cr4_read() & ~CR4_PGE); /* or global pages would outlive their tables */
    cr3_write(cpu->page_table);
    fill_tables(cpu);
    cpu_load_tables(&(struct descriptor_tables){{sizeof cpu->gdt - 1, cpu->gdt},
                                                {sizeof cpu->idt - 1, cpu->idt},
                                                SELECTOR_CODE,
                                                SELECTOR_DATA,
                                                SELECTOR_TSS});
}

void cpu_load(struct cpu *cpu)
{
    static struct direct_nmi nested = {nmi_nested};
    interrupts_disable();
    cr3_write(cpu->page_table);
    for (enum interrupt_stack stack = 0; stack < INTERRUPT_STACKS; stack++)
        ((struct stack_anchor *)anchor_address(cpu, stack))->cpu = cpu;
    *(struct stack_anchor *)(anchor_address(cpu, STACK_NMI) - NMI_NESTED_BELOW) =
        (struct stack_anchor){&nested, cpu};
    *cpu->tss = (struct task_state){0};
    cpu_set_direct_nmi(cpu, NULL);
    load_own_tables(cpu);
    apic_open(&cpu->apic, cpu->keeps_apic_mode);
    cr8_write(BLOCK_ALL_INTERRUPTS); /* so a program may execute STI */
    cpu_state_open(&cpu->state);
    cpu_state_reset_for_program(NULL);
}

static void end_interrupt(void *cpu, struct trap_frame *frame, uint64_t address)
{
    const struct apic *apic = &((struct cpu *)cpu)->apic;
    (void)frame, (void)address;
    apic->write(apic->base, APIC_EOI, 0);
}

/* An interrupt leaves the APIC only by being taken. A suspended firmware's must wait for it. */
static void discard_interrupts(struct cpu *cpu)
{
    fault_handler *on_fault = cpu->on_fault;
    void *context = cpu->context;
    cpu->on_fault = end_interrupt;
    cpu->context = cpu;
    for (unsigned round = 0;
         round < LENGTH(cpu->idt) && !cpu->keeps_apic_mode && apic_holds_interrupt(&cpu->apic); round++) {
        end_interrupt(cpu, NULL, 0);
        cr8_write(0);
        __asm__ volatile("sti; nop; cli" : : : "memory");
        cr8_write(BLOCK_ALL_INTERRUPTS);
    }
    cpu->on_fault = on_fault;
    cpu->context = context;
}

void cpu_restore(struct cpu *cpu)
{
    load_own_tables(cpu);
    cpu_state_restore(&cpu->state);
    cr8_write(BLOCK_ALL_INTERRUPTS);
    discard_interrupts(cpu);
    cpu_state_reset_for_program(NULL);
}

void cpu_enter(struct cpu *cpu, void (*then)(struct cpu *cpu))
{
    cpu_load(cpu);
    cpu_switch_stack(cpu, then, cpu->stack.high);
}
