/* Loaded at 1 MiB, and run in the top 2 GiB. */
HIGH = 0xFFFFFFFF80000000;
ENTRY(pvh_entry)
SECTIONS
{
    . = HIGH + 1M;
    code_start = ABSOLUTE(.);
    .text : AT(ADDR(.text) - HIGH) { *(.text .text.*) code_end = .; }
    .note : AT(ADDR(.note) - HIGH) { KEEP(*(.note.Xen)) }
    .build_id : AT(ADDR(.build_id) - HIGH) { build_id_note = .; KEEP(*(.note.gnu.build-id)) build_id_end = .; }
    .rodata : AT(ADDR(.rodata) - HIGH) { *(.rodata .rodata.*) }
    .eh_frame_hdr : AT(ADDR(.eh_frame_hdr) - HIGH) { eh_frame_hdr = .; *(.eh_frame_hdr) }
    .eh_frame : AT(ADDR(.eh_frame) - HIGH) { KEEP(*(.eh_frame)) }
    .data ALIGN(4K) : AT(ADDR(.data) - HIGH) { *(.data .data.* .got .got.plt) }
    .bss : AT(ADDR(.bss) - HIGH) { *(.bss .bss.* COMMON) }
    /DISCARD/ : { *(.note.* .comment) }
}
