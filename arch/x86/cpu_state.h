/* The registers that a program in ring 0 can change, and that the next one must find as they were. */
#pragma once

#include "arch/x86/apic.h"

#define MSR_FS_BASE         0xC0000100U
#define LEAF_XSAVE          0xDU
#define X87_CONTROL_DEFAULT 0x37FU
#define MXCSR_DEFAULT       0x1F80U

#define CPU_STATE_MSRS 12U

struct cpu_state {
    uint64_t cr0, cr4, xcr0;
    uint64_t msrs[CPU_STATE_MSRS];
    uint32_t readable; /* a bit for each of those */
    uint64_t apic_base;
    struct apic_state apic;
};

/* Enables the vector units, and notes the rest as it is. */
void cpu_state_open(struct cpu_state *state);

/* Also clears the debug registers and the flags. It uses no vector register, so it works with those disabled.
 */
void cpu_state_restore(const struct cpu_state *state);

/* Undoes only what would make our own code fault. */
void cpu_state_enable_vectors(void);

/* UEFI promises an image x87 and SSE, but U-Boot leaves them off. Call this before any code that may use
 * them. */
void cpu_state_meet_uefi(void);

/* The vector registers in their initial state, as under Linux, and the thread pointer. */
void cpu_state_reset_for_program(void *thread_pointer);

/* XCR0: the vector register sets that are enabled. 0 on a processor with only SSE. */
uint64_t cpu_vector_state(void);
#define XCR0_SSE    UINT64_C(0x3) /* with x87 */
#define XCR0_AVX    UINT64_C(0x4)
#define XCR0_AVX512 UINT64_C(0xE0)
#define XCR0_AMX    UINT64_C(0x60000)
#define XCR0_APX    UINT64_C(0x80000)
