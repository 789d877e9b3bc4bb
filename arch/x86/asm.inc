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

.section .note.GNU-stack, "", @progbits
