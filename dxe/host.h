/* The driver's side of lib/job/handover.h. */
#pragma once

#include "lib/job/handover.h"

extern struct handover handover;

/* Returns once a host that samples from outside has stopped, or at once if there is none. */
void host_meet(void);

/* From now on a host can follow the clock, ask for an ending, and rescue the profile after a reset. */
void host_offer_endings(uint64_t reset_tsc);

/* Ends the profile as the host has asked. Interrupts must be off. */
void host_end(void);
