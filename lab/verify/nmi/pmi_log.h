/* A direct NMI handler that lets a session serve its overflows, and notes each one. */
#pragma once

#include "arch/x86/core/direct_nmi.h"

struct pmi_log {
    struct direct_nmi nmi; /* with pmi_log_handle */
    struct bp_session *session;
    volatile uint64_t count;
    volatile uintptr_t last_ip; /* where the last PMI landed */
};

direct_nmi_handler pmi_log_handle;
