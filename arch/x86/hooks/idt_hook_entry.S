/* Where the gates that idt_hook.c takes lead. What is not ours goes on with its registers and frame as they came. */
#include "arch/x86/core/asm.inc"
#include "arch/x86/hooks/idt_hook_entry.h"
#include "arch/x86/trap.h"

function borrowed_nmi_entry
    push_scratch
    cld
    lea NMI_SAVED_BYTES(%rsp), %rdi
    mov %rbp, %rsi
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

/* Each fills in `last_exception`, and leaves the exception to the firmware. */
    .balign WATCH_STUB_BYTES
function watch_stubs
    .set vector, 0
    .rept WATCH_STUB_COUNT
    .balign WATCH_STUB_BYTES
    push %rax
    lea 8 + 8 * (WITH_ERROR_CODE >> vector & 1)(%rsp), %rax
    mov %rax, last_exception(%rip)
    mov (%rax), %rax
    mov %rax, last_exception + 8(%rip)
    mov %rbp, last_exception + 16(%rip)
    movl $vector, last_exception + 24(%rip)
    pop %rax
    jmp *firmware_exception_entries + 8 * vector(%rip)
    .set vector, vector + 1
    .endr
end watch_stubs

/* RSP points at a copy of the frame that the NMI was to return by. Our code changes no state but FXSAVE's. */
function diversion_entry
    push_scratch
    sub $512, %rsp
    fxsave64 (%rsp)
    call *diversion(%rip)
    fxrstor64 (%rsp)
    add $512, %rsp
    pop_scratch
    iretq
end diversion_entry
