/* Lays a PEI module out behind pei/header.S. Flash cannot be written, and nobody may relocate the image. */
ENTRY(pei_main)
SECTIONS
{
    .header 0 : { KEEP(*(.header)) }
    .text ALIGN(32) : { *(.text .text.* .rodata .rodata.* .got.plt) . = ALIGN(32); }
    .data : { *(.data .data.* .bss .bss.* .got COMMON) }
    /DISCARD/ : { *(.eh_frame .note.* .comment) }
    code_offset = ABSOLUTE(ADDR(.text));
    code_bytes = SIZEOF(.text);
    image_bytes = code_offset + code_bytes;
    entry_offset = ABSOLUTE(pei_main);
    ASSERT(SIZEOF(.data) == 0, "a PEI module can have no variables, and no pointers among its constants")
}
