#include "arch/x86/core/asm.inc"

/* void firmware_call_on_stack(void (*function)(void), uintptr_t top) */
function firmware_call_on_stack
    push %rbp
    mov %rsp, %rbp
    mov %rsi, %rsp
    call *%rdi
    leave
    ret
end firmware_call_on_stack
