#include "lab/verify/skid.h"

#include <stdio.h>

#include "arch/x86/core/hypervisor.h"

#define TRIALS         64U
#define FIRST_DISTANCE 1024U /* past the code that starts the counter. Each trial goes one further */
#define LONGEST_SKID   (SLED_LENGTH / 2)

/* How many instructions retired after the overflow. SLED_LENGTH if the PMI landed outside the sled. */
static uint64_t skid_of(const struct probe *probe, uint64_t reading)
{
    uint64_t steps = (probe->pmis.last_ip - (uintptr_t)sled_steps) / SLED_STEP_BYTES;
    uint64_t to_overflow = -reading & raw_counter(probe->session, 0).mask;
    if (steps >= SLED_LENGTH)
        return SLED_LENGTH;
    return SLED_LEAD + steps - min_u64(to_overflow, SLED_LEAD + steps);
}

static void run_trials(struct probe *probe, struct verdicts *verdicts)
{
    uint64_t least = UINT64_MAX, most = 0, sum = 0, delivered = 0;
    char note[64];

    for (unsigned trial = 0; trial < TRIALS; trial++) {
        probe->pmis.count = 0;
        raw_arm(probe->session, 0, FIRST_DISTANCE + trial);
        bp_start(probe->session);
        uint64_t reading = sled_run(raw_counter(probe->session, 0).pmc);
        bp_stop(probe->session);
        if (probe->pmis.count != 1)
            continue;
        uint64_t skid = skid_of(probe, reading);
        least = min_u64(least, skid);
        most = max_u64(most, skid);
        sum += skid;
        delivered++;
    }
    verdicts_judge(verdicts,
                   &(struct finding){"PMI delivery", "sled", {TRIALS, TRIALS}, .measured = delivered});
    if (!delivered) {
        verdicts_skip(verdicts, "skid", "no PMI arrived");
        return;
    }
    snprintf(note, sizeof note, "from %lu to %lu instructions", least, most);
    verdicts_judge(verdicts, &(struct finding){"skid",
                                               "sled",
                                               {0, LONGEST_SKID},
                                               sum / delivered,
                                               .modelled = hypervisor_is_emulator(),
                                               .note = note});
}

void skid_check(const struct rig *rig, struct verdicts *verdicts)
{
    struct probe *probe = probe_open(rig, "instructions", 0, ANY_COUNTER);
    if (!probe->can_interrupt)
        verdicts_skip(verdicts, "PMI delivery", NO_LVTPC);
    else if (verdicts_admit(verdicts, "PMI delivery", probe))
        run_trials(probe, verdicts);
    probe_close(probe);
}
