/* Which UART the output takes. */
#pragma once

#include "lib/job/uart_setup.h"
#include "lib/util/message.h"

/*
 * The one that `option` names, or else SPCR's, DBG2's or COM1, whichever answers first. `chosen` gets
 * UART_NONE if there is none, and UART_FIRMWARE if that was asked for. With an option, this needs boot
 * services.
 */
enum status serial_port_choose(struct uart_setup *chosen, const char *option);

/* Such as "port 0x3f8". Valid until the next call. */
const char *serial_port_name(const struct uart_setup *setup);
