/*
 * The ELF that objcopy turns into bareperf.efi. GNU-EFI's own script differs by version, and in 3.0.15 leaves
 * .bss.* outside the image. Code comes first, so that adding the symbol table to .data moves no function.
 */
ENTRY(_start)
SECTIONS
{
    ImageBase = .;
    . = 0x1000;
    .text : { HIDDEN(code_start = .); *(.text .text.*) *(.plt .plt.*) . = ALIGN(8); HIDDEN(code_end = .); }
    .reloc ALIGN(0x1000) : { KEEP(*(.reloc)) }
    .data ALIGN(0x1000) : {
        *(.rodata .rodata.*) *(.got.plt .got) *(.data .data.*) *(.bss .bss.* COMMON)
        KEEP(*(.symbols))
    }
    .dynamic ALIGN(0x1000) : { *(.dynamic) }
    .rela ALIGN(0x1000) : { *(.rela .rela.*) }
    .dynsym ALIGN(0x1000) : { *(.dynsym) }
    .dynstr : { *(.dynstr) }
    .gnu.hash : { *(.gnu.hash) }
    /DISCARD/ : { *(.eh_frame .note.* .comment) }
}
