/* No-ops that the virtual PMU's meter counts between. */
#pragma once

#ifdef __ASSEMBLER__
/* clang-format off */
#define METER_OPEN  nopl 0x62700001(%rax)
#define METER_CLOSE nopl 0x62700002(%rax)
/* clang-format on */
#else
static inline void meter_open(void)
{
    __asm__ volatile("nopl 0x62700001(%%rax)" : : : "memory");
}

static inline void meter_close(void)
{
    __asm__ volatile("nopl 0x62700002(%%rax)" : : : "memory");
}
#endif
