/* Runs on the interrupted stack, as PEI has no TSS and no red zone. */
#include "arch/x86/core/asm.inc"

/* The first word pushed becomes the address of the handler that is to have the NMI, or 0. */
function early_nmi_entry
#ifdef __x86_64__
    push %rax
    push_scratch
    cld
    mov 80(%rsp), %rdi
    push %rax
    call early_nmi_handle
    mov %rax, 80(%rsp)
    pop %rax
    pop_scratch
    cmpq $0, (%rsp)
    je 1f
    ret
1:  add $8, %rsp
    iretq
#else
    push %eax
    pusha
    cld
    push 36(%esp)
    call early_nmi_handle
    mov %eax, 36(%esp)
    pop %eax
    popa
    cmpl $0, (%esp)
    je 1f
    ret
1:  add $4, %esp
    iret
#endif
end early_nmi_entry
