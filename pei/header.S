/*
 * The PE headers of a module that runs in place, from flash. Its code is position-independent and it has no variables,
 * so it is one section with no relocations, and the file is its own image. Microsoft, "PE Format".
 */
#ifdef __x86_64__
#define MACHINE 0x8664
#define MAGIC   0x20B
#define WORD    .quad
#else
#define MACHINE 0x14C
#define MAGIC   0x10B
#define WORD    .long
#endif

#define ALIGNMENT           32
#define EXECUTABLE_IMAGE    0x0002
#define BOOT_SERVICE_DRIVER 11
#define CODE_TO_EXECUTE     0x60000020
#define DIRECTORIES         16

    .section .header, "a"
image:
    .ascii "MZ"
    .org 0x3C
    .long pe - image
pe:
    .ascii "PE\0\0"
    .short MACHINE, 1
    .long 0, 0, 0
    .short sections - optional, EXECUTABLE_IMAGE
optional:
    .short MAGIC, 0
    .long code_bytes, 0, 0, entry_offset, code_offset
#ifndef __x86_64__
    .long 0
#endif
    WORD 0
    .long ALIGNMENT, ALIGNMENT
    .fill 4, 4, 0
    .long image_bytes, code_offset, 0
    .short BOOT_SERVICE_DRIVER, 0
    WORD 0, 0, 0, 0
    .long 0, DIRECTORIES
    .fill DIRECTORIES, 8, 0
sections:
    .ascii ".text\0\0\0"
    .long code_bytes, code_offset, code_bytes, code_offset, 0, 0, 0, CODE_TO_EXECUTE

    .section .note.GNU-stack, "", @progbits
