/* Where the gates that idt_hook.c takes lead. What is not ours goes on with its registers and frame as they came. */
#include "arch/x86/core/asm.inc"
#include "arch/x86/trap.h"

function borrowed_nmi_entry
    push_scratch
    cld
    mov NMI_SAVED_BYTES(%rsp), %rdi
    mov NMI_SAVED_BYTES + 24(%rsp), %rsi
    mov %rbp, %rdx
    call *borrowed_nmi_claim(%rip)
    test %al, %al
    pop_scratch
    jz 1f
    iretq
1:  jmp *firmware_nmi_entry(%rip)
end borrowed_nmi_entry

/* bp_fixup is assembly, and changes only RAX. */
function borrowed_fault_entry
    push %rax
    push %rdi
    lea 24(%rsp), %rdi
    call bp_fixup
    test %al, %al
    pop %rdi
    pop %rax
    jz 1f
    add $8, %rsp
    iretq
1:  jmp *firmware_fault_entry(%rip)
end borrowed_fault_entry
