/* Ending a profile from the NMI, when the firmware has hung or crashed and so will never call us. */
#pragma once

#include "arch/x86/hooks/idt_hook.h"
#include "lib/unwind/dead_loop.h"
#include "lib/unwind/unwind.h"

/* Times are TSC readings. */
struct post_mortem {
    uintptr_t own_code, own_code_bytes;
    uint64_t deadline, patience_ticks;
    uint64_t exception_seen;   /* when an NMI first found the firmware in its handler; else 0 */
    uint64_t nmis, input_read; /* the last: when the UART was last found empty */
    struct dead_loop dead_loop;
    uint64_t dead_samples;
    struct registers at; /* of the diverted code */
    bool polls_uart, is_interrupted;
    volatile bool has_begun;
};

extern struct post_mortem post_mortem;

void post_mortem_open(uint64_t limit_ns, bool polls_uart);

/* Context: NMI, in nmi/watch.c. Diverts it to one of those below, or to host_end(), when it is time. */
void post_mortem_watch(struct nmi_frame *frame, uint64_t now);

void post_mortem_at_limit(void);
void post_mortem_after_exception(void);
void post_mortem_interrupted(void);

/* Lets the firmware go on, unless it is in an ASSERT. */
void post_mortem_in_dead_loop(void);
