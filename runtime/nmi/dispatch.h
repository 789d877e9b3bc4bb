/*
 * One CPU's NMIs. An NMI does not say who sent it, and those that arrive while one is being served merge into
 * one. So the dispatcher asks every source every time: the PMU, the timer, and then its owner's own.
 */
#pragma once

#include "arch/x86/core/hypervisor.h"
#include "arch/x86/timer.h"
#include "arch/x86/tsc.h"
#include "sampler/session.h"

#define NMI_ECHO_US 50U /* how soon after a served NMI its echo arrives */

struct nmi {
    /* From the entry code. */
    uintptr_t ip, sp, fp; /* the interrupted RIP, RSP and RBP */
    enum bp_nmi pmu; /* what the session's direct handler answered; BP_NMI_FOREIGN (0) if there is none */

    /* From the dispatcher, which also asks the PMU if `pmu` is BP_NMI_FOREIGN. */
    uint64_t tsc;
    bool was_counting; /* the session was running until this NMI */
    bool timer_expired;
    bool explained; /* by the PMU, by the timer, or as an echo */
};

/*
 * Context: NMI, with the counters paused. Acts on the NMI: drains the session, arms an expired timer again,
 * and serves the owner's own sources. Returns how many of those own sources had something to serve.
 */
typedef unsigned nmi_server(void *context, const struct nmi *nmi);

struct nmi_dispatcher {
    /* The owner may set and clear these two at any time. Either may be NULL, and the timer may be closed. */
    struct bp_session *volatile session;
    const struct timer *volatile timer;

    uint64_t foreign;    /* NMIs that no source explained */
    uint64_t cost_ticks; /* spent in nmi_dispatch(), not counting an NMI that is being served now */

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

/* Context: NMI. The caller sets the first four members of `nmi`. False if the NMI is foreign. */
bool nmi_dispatch(struct nmi_dispatcher *dispatcher, struct nmi *nmi);
