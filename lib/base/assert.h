/* For our own bugs. Bad input and hardware get an error instead. */
#pragma once

#if __STDC_HOSTED__
#include <assert.h>
#define ASSERT(condition) assert(condition)
#else
/* The library has no way to print or exit. The #UD reaches the kernel's handler, with the address. */
#define ASSERT(condition) ((condition) ? (void)0 : __builtin_trap())
#endif
