/* For our own bugs. Bad input and hardware get an error instead. */
#pragma once

#if __STDC_HOSTED__
#include <assert.h>
#define ASSERT(condition) assert(condition)
#else
/* The library cannot print or exit. The trap is a #UD, so the kernel's handler gets its address. */
#define ASSERT(condition) ((condition) ? (void)0 : __builtin_trap())
#endif
