/* `info`, `list` and `encode`. The host answers from a CPUID dump or a model, and otherwise a target does. */
#include "pmu/show/describe.h"
#include "host/commands/commands.h"
#include "host/commands/tables.h"
#include "host/events/cpuid_dump.h"
#include "host/events/models.h"
#include "host/events/synthetic_cpuid.h"
#include "host/system/process.h"
#include "host/targets/target.h"

enum status command_on_target(const struct settings *settings)
{
    struct job job = {.settings = settings, .results = stdout};
    enum status status = tables_for_target(settings, &job.events_file);
    signals_catch();
    return status == STATUS_OK ? job_deliver(&job) : status;
}

enum status command_info(const struct settings *settings)
{
    if (!settings->cpuid_file)
        return command_on_target(settings);

    struct pmu pmus[MAX_CORE_TYPES];
    char message[1024];
    struct text error = text_over(message, sizeof message);
    unsigned count = cpuid_dump_pmus(settings->cpuid_file, pmus, &error);
    if (!count)
        return fail(STATUS_BAD_INPUT, "%s", message);
    for (unsigned i = 0; i < count; i++) {
        describe_core_begin(&pmus[i], i, settings->json);
        describe_core_end(i, count, settings->json);
    }
    fputs(settings->json ? "}\n" : "", stdout);
    return STATUS_OK;
}

enum status command_events(const struct settings *settings)
{
    if (!settings->guest.model)
        return command_on_target(settings);

    struct pmu pmus[MAX_CORE_TYPES];
    struct event_tables tables;
    char message[1024];
    struct text error = text_over(message, sizeof message);
    unsigned count = model_pmus(settings->guest.model, pmus, &error);
    if (!count)
        return fail(STATUS_BAD_INPUT, "%s", message);
    if (tables_choose(settings, &tables) != STATUS_OK)
        return STATUS_BAD_INPUT;
    count = synthetic_pmus_from_tables(pmus, count, tables);
    /* Core types alternate by CPU number, as on the emulated hybrid processors. */
    if (settings->cpu != NO_CPU)
        return describe_events(settings, &pmus[settings->cpu % count], 1, tables);
    return describe_events(settings, pmus, count, tables);
}
