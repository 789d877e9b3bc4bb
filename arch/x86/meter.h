/* No-ops that the virtual PMU's meter counts between. */
#pragma once

static inline void meter_open(void)
{
    __asm__ volatile("nopl 0x62700001(%%rax)" : : : "memory");
}

static inline void meter_close(void)
{
    __asm__ volatile("nopl 0x62700002(%%rax)" : : : "memory");
}
