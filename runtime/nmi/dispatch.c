#include "runtime/nmi/dispatch.h"

#include "arch/x86/core/access.h"

/*
 * A source can be served in another source's NMI. Its own NMI then follows with nothing left to serve: an
 * echo. That comes before the interrupted code has moved on, or soon after. Under Xen it can take any time.
 */
static bool may_be_echo(const struct nmi_dispatcher *dispatcher, const struct nmi *nmi)
{
    return dispatcher->echo_due && (dispatcher->under_xen || nmi->ip == dispatcher->last_ip ||
                                    nmi->tsc - dispatcher->last_tsc < dispatcher->echo_ticks);
}

bool nmi_dispatch(void *context, struct nmi *nmi)
{
    struct nmi_dispatcher *dispatcher = context;
    const struct timer *timer = dispatcher->timer;

    nmi->timer_expired = timer && timer_expired(timer);
    unsigned causes =
        (unsigned)(nmi->pmu != BP_NMI_FOREIGN) + nmi->timer_expired + may_be_echo(dispatcher, nmi);
    nmi->explained = causes;
    causes += dispatcher->serve(dispatcher->context, nmi);

    /*
     * This NMI was sent for one cause, so any other may still send its own. An overflow's NMI skids, and may
     * be on its way even if it is the only cause. Xen repeats a timer's NMI until the timer is armed again.
     */
    dispatcher->echo_due =
        causes > 1 || nmi->pmu == BP_NMI_SERVED || (nmi->timer_expired && dispatcher->under_xen);
    dispatcher->last_ip = nmi->ip;
    dispatcher->foreign += !causes;
    dispatcher->last_tsc = tsc_read();
    dispatcher->cost_ticks += dispatcher->last_tsc - nmi->tsc;
    return causes;
}
