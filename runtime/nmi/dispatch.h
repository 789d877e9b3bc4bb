/*
 * One CPU's NMIs. An NMI does not say who sent it, and those that arrive while one is being served merge into
 * one. So every source is asked every time: the PMU by its session, and then the timer and the owner's own by
 * the dispatcher.
 */
#pragma once

#include "arch/x86/core/hypervisor.h"
#include "arch/x86/timer.h"
#include "arch/x86/tsc.h"
#include "sampler/session.h"

#define NMI_ECHO_US UINT64_C(50) /* how soon after a served NMI its echo arrives */

/*
 * Context: NMI, with the counters paused. Acts on the NMI: drains the session, arms an expired timer again,
 * and serves the owner's own sources. Returns how many of those own sources had something to serve.
 */
typedef unsigned nmi_server(void *context, const struct nmi *nmi);

struct nmi_dispatcher {
    const struct timer *volatile timer; /* the owner may set it at any time. It may be NULL, or closed */

    uint64_t foreign;    /* NMIs that no source explained */
    uint64_t cost_ticks; /* spent in NMIs that came here, not counting an NMI that is being served now */

    nmi_server *serve;
    void *context;
    uint64_t echo_ticks;
    bool under_xen, echo_due;
    uint64_t last_tsc; /* at the end of the last NMI */
    uintptr_t last_ip;
};

static inline struct nmi_dispatcher nmi_dispatcher(nmi_server *serve, void *context)
{
    return (struct nmi_dispatcher){
        .serve = serve,
        .context = context,
        .echo_ticks = tsc_hz() / 1000000 * NMI_ECHO_US,
        .under_xen = hypervisor_is_xen(),
    };
}

/* A session's hook, whose context is the dispatcher. With no session, the entry code calls it. */
nmi_hook nmi_dispatch;
