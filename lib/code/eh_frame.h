/* Just enough of DWARF call frame information to find the return address of a frameless function. */
#pragma once

#include "lib/code/code.h"

#define EH_FRAME_UNKNOWN   (-1)
#define EH_FRAME_FRAMED    (-2) /* RBP is the frame pointer */
#define EH_FRAME_ELSEWHERE (-3) /* another register leads to the return address */

/*
 * `header` is a linker's .eh_frame_hdr, loaded with its code. It is trusted: the offsets and lengths in it
 * are not checked.
 */

/* The offset of the return address from RSP when RIP is `address`, or one of those above. */
int64_t eh_frame_return_offset(const void *header, uint64_t address);

/* From the first function that it describes to the end of the last. */
struct code eh_frame_code(const void *header);
