/*
 * This folder replaces those of newlib's functions that cost several times what glibc's do, and so would
 * distort a profile. It becomes one object, which the linker sees before newlib and keeps only the used parts
 * of. tests/programs/costs.c measures them.
 */
#pragma once

/* Weak, as a program may define the same name. */
#define OVERRIDE __attribute__((weak))

#define ALWAYS_INLINE static inline __attribute__((always_inline))
