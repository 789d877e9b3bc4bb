/* embed NAME, FILE: the file's bytes from NAME to NAME_end, and then a NUL. */
.macro embed name, file
    .section .rodata
    .balign 16
    .globl \name, \name\()_end
\name:
    .incbin "\file"
\name\()_end:
    .byte 0
.endm

.section .note.GNU-stack, "", %progbits
