/* Just enough of DWARF call frame information to tell where a function without a frame keeps its return
 * address. */
#pragma once

#include <stdint.h>

/*
 * At `address`, how far above RSP the return address lies; -1 if RBP holds the frame or the table cannot
 * tell. `header` is a linker's .eh_frame_hdr, loaded with its code, and is trusted.
 */
int64_t eh_frame_return_offset(const void *header, uint64_t address);
