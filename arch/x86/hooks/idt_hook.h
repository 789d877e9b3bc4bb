/* Living in the firmware's IDT: its NMI and #GP gates lead to us first, and then on to its own handlers. */
#pragma once

#include "arch/x86/cpu.h"

/* Returns whether the NMI was ours. It must not touch vector registers. */
typedef bool nmi_claim(uintptr_t ip, uintptr_t sp, uintptr_t fp);

/* Starts out zeroed, and must last as long as boot services. */
struct idt_hook_memory {
    _Alignas(16) char nmi_stack[0x10000]; /* the firmware's handler gets it too */
    struct task_state tss;
    uint64_t gdt[256];
};

/* #GP goes to bp_fixup(). False if there is no way to give NMIs a stack of their own. */
bool idt_hook(struct idt_hook_memory *memory, nmi_claim *claim);
void idt_unhook(void);
