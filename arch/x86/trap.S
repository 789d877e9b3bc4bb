/* Every way into the runtime from the IDT, and onto a stack of our own. */
#include "arch/x86/core/asm.inc"
#include "arch/x86/trap.h"

#define BP_NMI_SERVED 1

/*
 * The hot path of sampling: saves only what C may destroy, and calls the CPU's struct direct_nmi.
 *
 * An IRET in SMM unblocks NMIs, so another may arrive in here (Intel SDM vol. 3C, "NMI Handling While in SMM"). It
 * would start at the top of the same stack, so meanwhile the TSS names the stack for nested NMIs.
 */
function nmi_stub
    subq $NMI_NESTED_BELOW, NMI_FRAME_TO_IST(%rsp)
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
    addq $NMI_NESTED_BELOW, NMI_FRAME_TO_IST(%rsp)
    iretq
2:  lea NMI_SAVED_BYTES(%rsp), %rdi
    call trap_shared_nmi
    jmp 1b
end nmi_stub

/*
 * What nmi_stub calls on that other stack. Our handlers are not re-entrant, so it sends the NMI again and goes back
 * without an IRET. NMIs then stay blocked until the outer handler ends.
 */
function nmi_nested
    pop %rax
    lea NMI_SAVED_BYTES(%rsp), %rdi
    call trap_repeat_nmi
    pop_scratch
    return_leaving_nmis_blocked
end nmi_nested

/* Vectors 8, 10 to 14, 17, 21, 29 and 30 come with an error code, unless INT raised them. So this looks. */
.macro dispatch_to handler
    /* The processor has aligned the stack to 16 bytes, so its depth tells whether an error code was pushed. */
    test $8, %spl
    jnz 1f
    push (%rsp)
    movq $0, 8(%rsp)
1:  .irp register, rax, rbx, rcx, rdx, rsi, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15
    push %\register
    .endr
    cld
    mov %rsp, %rdi
    call \handler
    .irp register, r15, r14, r13, r12, r11, r10, r9, r8, rbp, rdi, rsi, rdx, rcx, rbx, rax
    pop %\register
    .endr
    add $16, %rsp
    iretq
.endm

.macro stubs count, entry
    .set vector, 0
    .rept \count
    .balign TRAP_STUB_BYTES
    push $vector
    jmp \entry
    .set vector, vector + 1
    .endr
.endm

    .balign TRAP_STUB_BYTES
function trap_stubs
    stubs 256, trap_entry
trap_entry:
    dispatch_to trap_dispatch
end trap_stubs

/* Under the firmware. A fault that is not in our code goes on to the firmware's handler, if there is one. */
    .balign TRAP_STUB_BYTES
function early_trap_stubs
    stubs EXCEPTION_VECTORS, early_trap_entry
early_trap_entry:
    push %rax
    push %rcx
    mov 24(%rsp), %rax
    test $8, %spl
    cmovnz 32(%rsp), %rax
    lea code_start(%rip), %rcx
    cmp %rcx, %rax
    jb 2f
    lea code_end(%rip), %rcx
    cmp %rcx, %rax
    jb 3f
2:  mov 16(%rsp), %rax
    lea early_trap_firmware_handlers(%rip), %rcx
    mov (%rcx, %rax, 8), %rax
    test %rax, %rax
    jz 3f
    mov %rax, 16(%rsp)
    pop %rcx
    pop %rax
    ret
3:  pop %rcx
    pop %rax
    dispatch_to early_trap_dispatch
end early_trap_stubs

/* cpu_switch_stack(argument, function, top) */
function cpu_switch_stack
    mov %rdx, %rsp
    xor %ebp, %ebp
    call *%rsi
    ud2
end cpu_switch_stack
