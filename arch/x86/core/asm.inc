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

.section .note.GNU-stack, "", @progbits
