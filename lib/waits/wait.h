/* Whether sampled code was waiting, and for what. The shortest way back to the same instruction tells. */
#pragma once

#include "lib/waits/emulator.h"

struct wait {
    enum cause_kind kind;
    struct access access; /* of a device; for a delay, the one that is read between delays, if any */
    bool is_unsure;       /* it is taken for work, but a long search might find a loop */
};

/* `is_in_delay` says that the stack shows a delay, so that only its device is to be found. */
struct wait wait_find(struct world *world, const struct machine_state *state, bool is_in_delay,
                      bool searches_long);
