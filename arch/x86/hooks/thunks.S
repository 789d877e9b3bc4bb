/*
 * Each thunk stands in for one UEFI function, and calls thunk_handler with its own number and the arguments.
 * Microsoft's convention leaves room for the first four below the rest, so they become one array, with the
 * return address just before it.
 */
#include "arch/x86/core/asm.inc"
#include "arch/x86/meter.h"

    .text
    .balign 16
function thunks
    .set number, 0
    .rept 512 /* THUNK_COUNT, of THUNK_BYTES each */
    .balign 16
    METER_OPEN
    mov $number, %ax
    jmp thunk_entry
    .set number, number + 1
    .endr
thunk_entry:
    mov %rcx, 8(%rsp)
    mov %rdx, 16(%rsp)
    mov %r8, 24(%rsp)
    mov %r9, 32(%rsp)
    movzwl %ax, %ecx
    lea 8(%rsp), %rdx
    sub $40, %rsp
    call *thunk_handler(%rip)
    add $40, %rsp
    METER_CLOSE
    ret
end thunks

    .bss
    .balign 8
    .globl thunk_handler
thunk_handler:
    .quad 0
