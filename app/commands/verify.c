/* `verify`: says what machine this is, and hands it to lab/verify. */
#include "lab/verify/verify.h"

#include <stdlib.h>
#include <string.h>

#include "app/commands/commands.h"
#include "arch/x86/core/access.h"
#include "arch/x86/core/hypervisor.h"
#include "arch/x86/core/microcode.h"
#include "lib/util/alloc.h"
#include "pmu/show/show.h"
#include "runtime/machine.h"
#include "runtime/measure.h"

#define LEAF_BRAND 0x80000002U

__attribute__((format(printf, 2, 3))) static void show(const char *label, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *value = format_string_list(format, arguments);
    va_end(arguments);
    make_printable(value);
    printf("%-*s%s\n", SHOW_LABEL_WIDTH, label, value + strspn(value, " "));
    free(value);
}

static void show_brand(void)
{
    struct cpuid_leaf brand[3];
    for (uint32_t i = 0; i < LENGTH(brand); i++)
        brand[i] = cpuid_read(LEAF_BRAND + i, 0);
    show("name:", "%.*s", (int)sizeof brand, (const char *)brand);
}

static void show_machine(const struct rig *rig, const struct caches *caches)
{
    show_brand();
    show("microcode:", "0x%x", microcode_revision(cpu_is_amd_like(&rig->pmu.cpu)));
    show("hypervisor:", "%s%s", hypervisor_name() ? hypervisor_name() : "none",
         hypervisor_is_emulator() ? ", so this checks an emulator and not a processor" : "");
    show("firmware:", "%s", machine.firmware.vendor);
    show("CPU:", "%u of %u", rig->cpu->index, machine.smp.count);
    show("TSC:", "%.3f MHz", (double)rig->platform.tsc_hz / 1e6);
    show("caches:", "L1 %lu KiB, L2 %lu KiB, L3 %lu KiB", caches->bytes[1] >> 10, caches->bytes[2] >> 10,
         caches->bytes[3] >> 10);
    show_pmu(stdout, &rig->pmu);
}

/* The session has never been started, and only describes the PMU and the events. */
static enum status run(struct cpu *cpu, const struct bp_session *session, const char *events)
{
    struct rig rig = {cpu, machine_platform(cpu), *session_pmu(session),
                      .counters = session_claim(session)->present};
    struct caches caches = caches_of(&rig.pmu.cpu);
    enum status status;

    show_machine(&rig, &caches);
    if (!benchmarks_open(&rig.benchmarks, &caches, &machine.paging))
        status = fail(STATUS_FAILED, "there is no room for the pointer chases%s", machine_memory_advice());
    else
        status = events ? verify_responses(&rig, events, session_events(session)->count)
                        : verify_known_answers(&rig);
    benchmarks_close(&machine.paging);
    return status;
}

static enum status admit(struct bp_session *session, const struct settings *settings, const char *events)
{
    if (bp_pmu_problem(session)) {
        char why[CAPTURE_MAX_STRING];
        measure_explain_no_pmu(session, why, sizeof why);
        return fail(STATUS_FAILED, "there is no PMU to verify: %s", why);
    }
    if (settings->exact_only)
        return fail(STATUS_FAILED, "there is no real PMU to verify; --target vpmu checks the emulated one");
    enum bp_status added = events ? bp_add(session, events) : BP_OK;
    return added == BP_OK ? STATUS_OK : measure_refuse(session, added);
}

enum status command_verify(struct cpu *cpu, const struct settings *settings)
{
    struct bp_session *session = measure_open(cpu, 0);
    char *events = measure_asked_events(settings);
    enum status status = admit(session, settings, events);
    if (status == STATUS_OK)
        status = run(cpu, session, events);
    free(events);
    measure_close(session);
    return status;
}
