/* Channel 0 of the Intel 8254, as a one-shot timer. */
#pragma once

#include "arch/x86/io.h"

#define PIT_HZ           1193182U
#define PIT_CHANNEL0     0x40U
#define PIT_COMMAND      0x43U
#define PIT_ONE_SHOT     0x30U /* channel 0, both bytes, mode 0. It then waits for a count */
#define PIT_READ_STATUS  0xE2U
#define PIT_STATUS_FIRED 0x80U
#define PIT_STATUS_SETUP 0x3FU /* reads back as the command that set the mode */

static inline void pit_stop(void)
{
    port_write8(PIT_COMMAND, PIT_ONE_SHOT);
}

static inline void pit_start(uint32_t ticks)
{
    pit_stop();
    port_write8(PIT_CHANNEL0, (uint8_t)ticks);
    port_write8(PIT_CHANNEL0, (uint8_t)(ticks >> 8));
}

static inline uint8_t pit_status(void)
{
    port_write8(PIT_COMMAND, PIT_READ_STATUS);
    return port_read8(PIT_CHANNEL0);
}
