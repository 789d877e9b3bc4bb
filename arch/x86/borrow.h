/* Living in the firmware's IDT: its NMI and #GP gates lead to us first, and then on to its own handlers. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Returns whether the NMI was ours. It must not touch vector registers. */
typedef bool nmi_claim(uintptr_t ip, uintptr_t sp, uintptr_t fp);

/* #GP goes to bp_fixup(). */
void gates_borrow(nmi_claim *claim);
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
