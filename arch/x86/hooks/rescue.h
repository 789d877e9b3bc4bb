/* A way back into our image after a reset that has kept the RAM. Only an emulator's host can take it. */
#pragma once

#define RESCUE_CODE_BYTES 112 /* the stub's parameters follow */

#ifndef __ASSEMBLER__

#include <stddef.h>
#include <stdint.h>

/*
 * Writes real-mode code that calls `function` with the present page tables, on a stack that ends at
 * `stack_top`. It runs at any address with an offset of 0. Our image and the tables must lie below 4 GiB.
 */
void rescue_prepare(uint8_t *stub, size_t capacity, void (*function)(void), uintptr_t stack_top);

#endif
