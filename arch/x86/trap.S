/* Every way into the runtime from the IDT, and onto a stack of our own. */
#include "arch/x86/core/asm.inc"
#include "arch/x86/trap.h"

#define BP_NMI_SERVED 1

/* The hot path of sampling: saves only what C may destroy, and calls the CPU's struct direct_nmi. */
function nmi_stub
    push_scratch
    cld
    mov NMI_ANCHOR_OFFSET(%rsp), %rdi
    mov NMI_SAVED_BYTES(%rsp), %rsi
    mov NMI_SAVED_BYTES + 24(%rsp), %rdx
    mov %rbp, %rcx
    call *(%rdi)
    cmp $BP_NMI_SERVED, %eax
    jne 2f
1:  pop_scratch
    iretq
2:  lea NMI_SAVED_BYTES(%rsp), %rdi
    call trap_shared_nmi
    jmp 1b
end nmi_stub

/* Vectors 8, 10 to 14, 17, 21, 29 and 30 come with an error code, unless INT raised them. So trap_entry looks. */
    .balign TRAP_STUB_BYTES
function trap_stubs
    .set vector, 0
    .rept 256
    .balign TRAP_STUB_BYTES
    push $vector
    jmp trap_entry
    .set vector, vector + 1
    .endr
trap_entry:
    /* The interrupt stack is 16-byte aligned, so its depth tells whether an error code was pushed. */
    test $8, %spl
    jnz 1f
    push (%rsp)
    movq $0, 8(%rsp)
1:  .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    push %\register
    .endr
    cld
    mov %rsp, %rdi
    call trap_dispatch
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
    pop %\register
    .endr
    add $16, %rsp
    iretq
end trap_stubs

/* cpu_switch_stack(argument, function, top) */
function cpu_switch_stack
    mov %rdx, %rsp
    xor %ebp, %ebp
    call *%rsi
    ud2
end cpu_switch_stack
