/*
 * How a host and the boot driver in its QEMU guest work together. The driver pauses the machine as it starts,
 * with the address of this in RDI. The host gives it the time, and from then on reads and writes this in the
 * guest's RAM.
 */
#pragma once

#include "lib/unwind/unwind.h"

#define HANDOVER_FW_CFG_FILE "opt/org.bareperf/handover"  /* the host's sign that it is waiting */
#define HANDOVER_MAGIC       UINT64_C(0x7265766F646E6168) /* in R11 */
#define RESCUE_BYTES         160U

struct handover {
    /* The host's. */
    uint64_t elapsed_ns;         /* since reset; 0 if it has no clock */
    char mark[48], failure[200]; /* of the ending that it asks for; `failure` may be empty */
    struct registers at;         /* where the machine was, before a rescue */
    volatile bool is_answered, asks_for_end;

    /* The driver's. */
    volatile bool is_ending;
    uint64_t tsc_hz, reset_tsc;
    volatile uint64_t last_tsc; /* at its latest sample; 0 before the first */

    /* Real-mode code for any address. After a reset that has kept the RAM, it has the driver send its
     * capture. */
    uint8_t rescue[RESCUE_BYTES];
};
