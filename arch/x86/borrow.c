#include "arch/x86/borrow.h"

#include "arch/x86/cpu.h"
#include "arch/x86/io.h"
#include "lib/bits.h"

#define CR0_WP           BIT64(16)
#define CR4_CET          BIT64(23)
#define GATE_OFFSET_BITS UINT64_C(0xFFFF00000000FFFF)

/* Shared with borrow_entry.S. */
extern const char borrowed_nmi_entry[], borrowed_fault_entry[];
nmi_claim *borrowed_nmi_claim;
uintptr_t firmware_nmi_entry, firmware_fault_entry;

static struct gate_descriptor *live_gate(enum vector vector)
{
    struct __attribute__((packed)) {
        uint16_t limit;
        struct gate_descriptor *base;
    } table;
    __asm__ volatile("sidt %0" : "=m"(table));
    return &table.base[vector];
}

static uintptr_t entry_of(enum vector vector)
{
    const struct gate_descriptor *gate = live_gate(vector);
    return gate->high << 32 | (gate->low >> 32 & 0xFFFF0000) | (gate->low & 0xFFFF);
}

/*
 * Only the offset changes, so a stack that the firmware's TSS gives this vector is still used. The table may
 * be read-only, and CR0.WP can be cleared only while CET is off.
 */
static void set_entry(enum vector vector, uintptr_t entry)
{
    volatile struct gate_descriptor *gate = live_gate(vector);
    uint64_t flags, cr0 = cr0_read(), cr4 = cr4_read();
    __asm__ volatile("pushf; pop %0; cli" : "=r"(flags) : : "memory");
    cr4_write(cr4 & ~CR4_CET);
    cr0_write(cr0 & ~CR0_WP);
    gate->low = (gate->low & ~GATE_OFFSET_BITS) | ((entry << 32 | (entry & 0xFFFF)) & GATE_OFFSET_BITS);
    gate->high = entry >> 32;
    cr0_write(cr0);
    cr4_write(cr4);
    __asm__ volatile("push %0; popf" : : "r"(flags) : "memory", "cc");
}

void gates_borrow(nmi_claim *claim)
{
    borrowed_nmi_claim = claim;
    firmware_nmi_entry = entry_of(VECTOR_NMI);
    firmware_fault_entry = entry_of(VECTOR_GENERAL_PROTECTION);
    set_entry(VECTOR_NMI, (uintptr_t)borrowed_nmi_entry);
    set_entry(VECTOR_GENERAL_PROTECTION, (uintptr_t)borrowed_fault_entry);
}

/* A gate that someone has taken from us in turn is theirs. */
void gates_return(void)
{
    if (entry_of(VECTOR_NMI) == (uintptr_t)borrowed_nmi_entry)
        set_entry(VECTOR_NMI, firmware_nmi_entry);
    if (entry_of(VECTOR_GENERAL_PROTECTION) == (uintptr_t)borrowed_fault_entry)
        set_entry(VECTOR_GENERAL_PROTECTION, firmware_fault_entry);
}
