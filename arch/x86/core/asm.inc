/* Gives assembly routines the type and size that symbol tables need. */
.macro function name
    .text
    .globl \name
    .type \name, @function
\name:
.endm

.macro end name
    .size \name, . - \name
.endm

/* The registers that a C function may destroy: NMI_SAVED_BYTES of them. */
.macro push_scratch
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
.endm

.macro pop_scratch
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
    pop %\register
    .endr
.endm

/*
 * Does an IRET's work for an NMI that interrupted a handler of ours, but leaves NMIs blocked. The handler has our
 * segments, and no red zone.
 */
.macro return_leaving_nmis_blocked
    push %rax
    push %rcx
    mov 40(%rsp), %rax
    sub $16, %rax
    mov %rax, 40(%rsp)
    mov 16(%rsp), %rcx
    mov %rcx, 8(%rax)
    mov 32(%rsp), %rcx
    mov %rcx, (%rax)
    pop %rcx
    pop %rax
    mov 24(%rsp), %rsp
    popf
    ret
.endm

.section .note.GNU-stack, "", @progbits
