/* Where a boot's output goes besides a UART: to the disk, to the OS and to the screen. */
#pragma once

#include "lib/job/settings.h"

/* Only for a boot that no host watches. `settings` must last. */
void without_uart_prepare(const struct settings *settings);

/* Whether the disk or the OS is to have the output. The profile must then end while the firmware can be
 * called. */
bool without_uart_is_wanted(void);

/* Before the dump. */
void without_uart_keep_output(void);

/* After it. Shows where the boot has failed, with no call to the firmware. */
void without_uart_show_ending(void);

/* After it, if the firmware can be called. */
void without_uart_deliver(void);
