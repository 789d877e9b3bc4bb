/* Ending a profile from the NMI, when the firmware has hung or crashed and so will never call us. */
#pragma once

#include "arch/x86/hooks/idt_hook.h"

/* Times are TSC readings. */
struct post_mortem {
    uintptr_t own_code, own_code_bytes;
    uint64_t deadline, handler_ticks;
    uint64_t exception_seen; /* when an NMI first found the firmware in its handler; else 0 */
    bool has_begun;
};

extern struct post_mortem post_mortem;

void post_mortem_open(uint64_t limit_ns);

/* Context: NMI, in nmi/watch.c. Diverts it to one of the two below, when it is time. */
void post_mortem_watch(struct return_frame *frame, uint64_t now);

void post_mortem_at_limit(void);
void post_mortem_after_exception(void);
