/* From the journal and the other processors' samples to stacks with their causes. */
#pragma once

#include "lib/unwind/send.h"

/* Before any frame is sent, as an early sample may have a caller in an image that only a later one reveals.
 */
void samples_discover_images(void);

/* Returns the TSC ticks that went on unwinding and on finding causes. */
uint64_t samples_send(struct boot_sender *sender, struct cause_finder *finder);
