/* Everything that one logical CPU owns. */
#pragma once

#include "arch/x86/apic.h"
#include "arch/x86/cpu_state.h"
#include "arch/x86/paging.h"
#include "arch/x86/trap.h"

#define SELECTOR_CODE 0x08U
#define SELECTOR_DATA 0x10U
#define SELECTOR_TSS  0x18U

/* In the order that SYSRET needs, and with the numbers that Linux gives them. */
#define SELECTOR_USER_DATA 0x2BU
#define SELECTOR_USER_CODE 0x33U

/* Every vector switches stacks, so a program's RSP can be anything and its red zone is safe. */
enum interrupt_stack {
    STACK_NMI,
    STACK_ABORT, /* for #DF and #MC, which may interrupt any other handler */
    STACK_TRAP,
    INTERRUPT_STACKS,
};

struct __attribute__((packed)) task_state {
    uint32_t reserved0;
    uint64_t ring_stacks[3], reserved1, interrupt_stacks[7], reserved2;
    uint16_t reserved3, io_map;
};

/* Fills in its two words of a GDT. */
void task_state_describe(struct task_state *state, uint64_t descriptor[2]);

struct __attribute__((packed)) table_pointer {
    uint16_t limit;
    const void *base;
};

struct descriptor_tables {
    struct table_pointer gdt, idt;
    uint16_t code, data, task; /* selectors; `task` may be 0 */
};

struct descriptor_tables cpu_live_tables(void);
void cpu_load_tables(const struct descriptor_tables *tables);

struct gate_descriptor {
    uint64_t low, high;
};

/* `ist` is the TSS's number for the stack, from 1; or 0 to stay on the same one. */
struct gate_descriptor interrupt_gate(const char *entry, uint16_t selector, unsigned ist);

typedef void fault_handler(void *context, struct trap_frame *frame, uint64_t address);

struct cpu {
    struct gate_descriptor idt[256];
    uint64_t gdt[7];
    struct task_state *tss; /* just above the NMI stack, where nmi_stub can reach it */
    struct stack stack, interrupt_stacks[INTERRUPT_STACKS];
    uint64_t page_table;
    struct apic apic;
    unsigned index;
    uint32_t node;
    const struct cpu *relay; /* takes the I/O APIC's NMIs for it, if its own ID is too high; or NULL */
    bool keeps_apic_mode;    /* do not switch to x2APIC, as the firmware will run again */

    /* Nothing saves the interrupted code's vector registers for it. It may change the frame, to resume
     * elsewhere. */
    fault_handler *on_fault;
    void *context;
    volatile uint64_t shared_nmis; /* NMIs that were not just an overflow's */
    struct cpu_state state;        /* as cpu_load() left it */

    struct call *volatile call; /* a parked CPU's mailbox */
    volatile bool online, is_idle;
    unsigned wakers; /* CPUs that are about to send it VECTOR_WAKE */
};

/* Where an I/O APIC must send this CPU's NMIs. */
static inline uint32_t cpu_ioapic_destination(const struct cpu *cpu)
{
    return (cpu->relay ? cpu->relay : cpu)->apic.id;
}

/* NULL if memory is short. */
struct cpu *cpu_create(struct paging *paging, unsigned index, fault_handler *on_fault);

/* Makes the calling processor that CPU: its tables, APIC and vector units. */
void cpu_load(struct cpu *cpu);

/* The CPU that the caller runs on, once cpu_load() has run there. */
struct cpu *cpu_current(void);

/* Calls cpu_load(), and continues in `then` on the CPU's own stack. */
_Noreturn void cpu_enter(struct cpu *cpu, void (*then)(struct cpu *cpu));

/* Gives `direct` every NMI. With NULL they are only counted. */
void cpu_set_direct_nmi(struct cpu *cpu, struct direct_nmi *direct);

/* Context: NMI. Where this NMI will return to. It may be changed. */
struct return_frame *cpu_nmi_frame(const struct cpu *cpu);

/* Undoes what a program has done to the calling CPU's tables and to the registers of struct cpu_state. */
void cpu_restore(struct cpu *cpu);

_Noreturn void cpu_switch_stack(struct cpu *argument, void (*function)(struct cpu *), uintptr_t top);
