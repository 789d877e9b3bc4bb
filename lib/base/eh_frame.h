/* Just enough of DWARF call frame information to find the return address of a frameless function. */
#pragma once

#include <stdint.h>

/*
 * Returns the offset of the return address from RSP when RIP is `address`. Returns -1 if RBP is the frame
 * pointer there, or if the table cannot tell. `header` is a linker's .eh_frame_hdr, loaded with its code. It
 * is trusted: the offsets and lengths in it are not checked.
 */
int64_t eh_frame_return_offset(const void *header, uint64_t address);
