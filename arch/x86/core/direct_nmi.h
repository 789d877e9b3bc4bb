/* A handler that the NMI entry stub calls with no dispatcher in between, to keep a sample cheap. */
#pragma once

#include "include/bareperf.h"

struct direct_nmi;

/* Context: NMI. `ip`, `sp` and `fp` are the interrupted RIP, RSP and RBP. */
typedef enum bp_nmi direct_nmi_handler(struct direct_nmi *self, uintptr_t ip, uintptr_t sp, uintptr_t fp);

/* Its owner embeds it, and may change the handler between NMIs. */
struct direct_nmi {
    direct_nmi_handler *handle;
};
