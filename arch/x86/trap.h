/* What the entry stubs in trap.S save, and the functions that they call. */
#pragma once

#define TRAP_STUB_BYTES   16
#define NMI_SAVED_BYTES   72     /* the nine registers that a C function may destroy */
#define NMI_ANCHOR_OFFSET 112    /* from those, past the hardware's frame, to struct stack_anchor */
#define NMI_FRAME_TO_IST  92     /* from the hardware's frame to the TSS's pointer to this stack */
#define NMI_NESTED_BELOW  0x4000 /* from the top of the NMI stack to that of the one for nested NMIs */
#define EXCEPTION_VECTORS 32

#ifndef __ASSEMBLER__

#include "arch/x86/core/direct_nmi.h"

enum vector {
    VECTOR_DIVIDE_ERROR = 0,
    VECTOR_DEBUG = 1,
    VECTOR_NMI = 2,
    VECTOR_BREAKPOINT = 3,
    VECTOR_INVALID_OPCODE = 6,
    VECTOR_DOUBLE_FAULT = 8,
    VECTOR_STACK_FAULT = 12,
    VECTOR_GENERAL_PROTECTION = 13,
    VECTOR_PAGE_FAULT = 14,
    VECTOR_X87_ERROR = 16,
    VECTOR_ALIGNMENT_CHECK = 17,
    VECTOR_MACHINE_CHECK = 18,
    VECTOR_SIMD_ERROR = 19,
};

/* In a page fault's error code. */
#define PAGE_FAULT_WRITE 0x2U
#define PAGE_FAULT_FETCH 0x10U

#define RFLAGS_RESERVED   0x2U
#define RFLAGS_INTERRUPTS 0x200U

struct return_frame {
    uint64_t rip, cs, rflags, rsp, ss;
};

/* Lies just above each interrupt stack, so that a handler finds its CPU whatever a program did to GS. */
struct stack_anchor {
    struct direct_nmi *direct; /* on the NMI stack: what nmi_stub calls first */
    struct cpu *cpu;
};

struct trap_frame {
    uint64_t r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax;
    uint64_t vector, error_code;
    struct return_frame at;
};

extern const char trap_stubs[], early_trap_stubs[], nmi_stub[];
direct_nmi_handler nmi_nested;

void trap_dispatch(struct trap_frame *frame);

/* Context: NMI, when the direct handler did not return BP_NMI_SERVED. */
void trap_shared_nmi(const struct return_frame *frame);

/* Context: a nested NMI. Sends this CPU another. */
void trap_repeat_nmi(const struct return_frame *frame);

/* "#PF page fault" */
const char *trap_name(uint64_t vector);

#endif
