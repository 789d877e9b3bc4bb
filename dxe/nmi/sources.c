/* What the driver does in an NMI. */
#include "arch/x86/core/access.h"
#include "boot/hooks/resident.h"
#include "dxe/post_mortem.h"
#include "dxe/sampling.h"
#include "sampler/jitter.h"

#define MAX_HALVINGS 10U

static uint64_t random_state = 1;

void sampling_add(uint64_t tsc, uint32_t event, uint64_t weight, struct registers at)
{
    if (sampling.state == SAMPLING_RUNNING)
        sampling.lost +=
            !journal_add(&sampling.journal, tsc, event, weight, at, stack_floor_sample(&resident_floor));
}

/* Slower as the journal fills. That skews nothing, as a sample weighs the time since the one before. */
void sampling_arm_timer(void)
{
    uint64_t period = sampling.period_ns << min_u64(sampling.journal.halvings, MAX_HALVINGS);
    timer_arm(&sampling.timer, jitter(&random_state, period));
}

/* Reference cycles run at the TSC's rate unless halted, so what the TSC has gained on them was halted time.
 */
static void add_clock_overflow(uint64_t now, uint64_t awake, struct registers at)
{
    static uint64_t cost_before;
    awake += sampling.dispatcher.cost_ticks - cost_before; /* the counter was paused for that */
    cost_before = sampling.dispatcher.cost_ticks;
    if (now - sampling.last_tick > awake + awake / 4)
        sampling_add(now - awake, WALL_TIME_EVENT, 0, (struct registers){HALTED_ADDRESS, 0, 0});
    sampling_add(now, WALL_TIME_EVENT, 0, at);
    sampling.last_tick = now;
}

/* The library serves the overflows, and we take over its samples. */
static void add_overflow(void *context, const struct sample *sample)
{
    const struct nmi *nmi = context;
    const struct registers at = {nmi->ip, nmi->sp, nmi->fp};
    sampling.overflows++;
    if (sample->event == sampling.event_count)
        add_clock_overflow(nmi->tsc, sample->weight, at);
    else
        sampling_add(nmi->tsc, sample->event + 1, sample->period, at);
}

/* Context: NMI. The counters are paused meanwhile, so that they count the firmware and not us. */
unsigned sampling_serve_nmi(void *context, const struct nmi *nmi)
{
    (void)context;
    if (nmi->pmu == BP_NMI_SERVED)
        session_drain(sampling.session, add_overflow, (void *)nmi);
    if (nmi->timer_expired) {
        sampling_add(nmi->tsc, WALL_TIME_EVENT, 0, (struct registers){nmi->ip, nmi->sp, nmi->fp});
        sampling_arm_timer();
    }
    return sampling.state == SAMPLING_PROBING;
}

bool sampling_on_nmi(struct return_frame *frame, uintptr_t fp)
{
    const uintptr_t ip = frame->rip, sp = frame->rsp;
    sampling.cpu->shared_nmis++;
    const bool is_ours = sampling.session
                             ? bp_nmi(sampling.session, ip, sp, fp) != BP_NMI_FOREIGN
                             : nmi_dispatch(&sampling.dispatcher,
                                            &(struct nmi){.ip = ip, .sp = sp, .fp = fp, .tsc = tsc_read()});
    if (is_ours && sampling.state == SAMPLING_RUNNING)
        post_mortem_watch(frame, sampling.dispatcher.last_tsc);
    return is_ours;
}
