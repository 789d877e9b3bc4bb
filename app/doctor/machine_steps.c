/* What `doctor` tries once the machine is ours. */
#include <stdio.h>

#include "app/commands/commands.h"
#include "app/doctor/step.h"
#include "app/job.h"
#include "app/processors.h"
#include "app/program/clock.h"
#include "arch/x86/core/access.h"
#include "arch/x86/iommu.h"
#include "arch/x86/tsc.h"
#include "runtime/machine.h"
#include "runtime/measure.h"

#define SLEEP_US 10000U /* long enough for an idle CPU to reach its C-state */

static bool has_iommu(void)
{
    struct acpi acpi;
    acpi_read(&acpi, examination.avoided & AVOID_ACPI ? NULL : machine.firmware.acpi_rsdp);
    return acpi.iommu_count;
}

static enum outcome stop_remapping(const struct step *step)
{
    (void)step;
    machine_read_acpi(examination.avoided);
    printf("  it was on in %u of %u units\n", iommu_stop_remapping(&machine.acpi), machine.acpi.iommu_count);
    return OUTCOME_PASSED;
}

/* A timer whose NMI does not come is of no use, but does no harm either. */
static enum outcome test_timer(const struct step *step)
{
    struct timer timer;
    machine_read_acpi(machine.avoided | ((AVOID_HPET | AVOID_PIT) & ~step->remedy));
    const bool works = timer_open(&timer, &machine.acpi, examination.cpu);
    if (works)
        printf("  it counts at %lu Hz, and its NMI arrives\n", timer.hz);
    timer_close(&timer);
    examination.has_timer |= works;
    return works ? OUTCOME_PASSED : OUTCOME_ABSENT;
}

static void answer(struct cpu *cpu, void *highest_id)
{
    *(uint64_t *)highest_id = max_u64(*(uint64_t *)highest_id, cpu->apic.id);
}

static enum outcome wake_processors(void)
{
    bool all[MAX_CPUS];
    uint64_t highest_id = 0;
    job_choose_cpus("all", all);
    const unsigned failed = processors_take(all);
    tsc_delay(SLEEP_US);
    for (unsigned i = 0; i < machine.smp.count; i++)
        if (machine.smp.cpus[i]->online)
            smp_run(examination.cpu, machine.smp.cpus[i], answer, &highest_id);
    machine_give_back_processors();
    printf("  %u answer and %u do not; the highest APIC ID is %lu\n", machine.smp.count - failed,
           failed + machine.smp.missing, highest_id);
    return failed || machine.smp.missing ? OUTCOME_FAILED : OUTCOME_PASSED;
}

static bool has_other_processors(void)
{
    return machine.smp.count + machine.smp.missing > 1;
}

static enum outcome start_processors(const struct step *step)
{
    (void)step;
    smp_idle_deeply(false);
    return wake_processors();
}

static bool can_park_deeply(void)
{
    return has_other_processors() && !(examination.avoided & AVOID_CPUS) &&
           mwait_deepest_hint(cpuid_read) != NO_MWAIT;
}

static enum outcome park_deeply(const struct step *step)
{
    (void)step;
    printf("  MWAIT's hint is 0x%x\n", smp_idle_deeply(true));
    return wake_processors();
}

static enum outcome survey_pmu(const struct step *step)
{
    struct settings settings = *examination.settings;
    struct bp_session *session = measure_open(examination.cpu, 0);
    const bool works = !bp_pmu_problem(session);
    (void)step;
    measure_close(session);
    /* Or `info` might try the PMU as a timer, which is the next step. */
    machine_read_acpi(machine.avoided | AVOID_PMI);
    settings.cpu = 0;
    command_info(examination.cpu, &settings);
    examination.has_pmu = works;
    return works ? OUTCOME_PASSED : OUTCOME_ABSENT;
}

static bool has_pmu(void)
{
    return examination.has_pmu;
}

static enum outcome raise_pmi(const struct step *step)
{
    struct timer timer = {0};
    (void)step;
    const bool arrives = clock_reserve_counter(examination.cpu) && clock_open(&timer, examination.cpu);
    timer_close(&timer);
    clock_release();
    examination.has_pmi = arrives;
    return arrives ? OUTCOME_PASSED : OUTCOME_FAILED;
}

static enum outcome verify(const struct step *step)
{
    (void)step;
    return command_verify(examination.cpu, examination.settings) == STATUS_OK ? OUTCOME_PASSED
                                                                              : OUTCOME_FAILED;
}

const struct step machine_steps[] = {
    {"turning interrupt remapping off", has_iommu, stop_remapping, AVOID_IOMMU, NULL},
    {"testing the HPET", NULL, test_timer, AVOID_HPET, NULL},
    {"testing the PIT", NULL, test_timer, AVOID_PIT, NULL},
    {"starting the other processors", has_other_processors, start_processors, AVOID_CPUS, NULL},
    {"parking them in a deep C-state", can_park_deeply, park_deeply, AVOID_MWAIT, NULL},
    {"surveying the PMU", NULL, survey_pmu, 0, NULL},
    {"raising a PMI", has_pmu, raise_pmi, AVOID_PMI, NULL},
    {"running verify", has_pmu, verify, 0, NULL},
    {0},
};
