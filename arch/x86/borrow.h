/* Living in the firmware's IDT: its NMI and #GP gates lead to us first, and then on to its own handlers. */
#pragma once

#include "arch/x86/cpu.h"

/* Returns whether the NMI was ours. It must not touch vector registers. */
typedef bool nmi_claim(uintptr_t ip, uintptr_t sp, uintptr_t fp);

/* Starts out zeroed, and must last as long as boot services. */
struct borrowed {
    _Alignas(16) char nmi_stack[0x10000]; /* the firmware's handler gets it too */
    struct task_state tss;
    uint64_t gdt[256];
};

/* #GP goes to bp_fixup(). False if there is no way to give NMIs a stack of their own. */
bool gates_borrow(struct borrowed *memory, nmi_claim *claim);
void gates_return(void);

/* Entries for function pointers that we replace: number N is at THUNK_BYTES * N. See thunks.S. */
#define THUNK_COUNT 512U
#define THUNK_BYTES 16U
extern const char thunks[];
extern __attribute__((ms_abi)) uint64_t (*thunk_handler)(uint32_t number, const uint64_t *arguments);

/* No-ops that the virtual PMU's meter counts between. */
static inline void meter_open(void)
{
    __asm__ volatile("nopl 0x62700001(%%rax)" : : : "memory");
}

static inline void meter_close(void)
{
    __asm__ volatile("nopl 0x62700002(%%rax)" : : : "memory");
}
