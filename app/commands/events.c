/* `list` and `encode`, for the CPU that they run on. */
#include "app/commands/commands.h"
#include "app/machine.h"
#include "app/measure.h"
#include "pmu/show/answers.h"

enum status command_events(struct cpu *cpu, const struct settings *settings)
{
    struct bp_session *session = measure_open(cpu, 0);
    struct event_tables tables = {machine.event_tables, machine.event_tables_size};
    enum status status = answer_about_events(settings, &session->counters.pmu, 1, tables);
    measure_close(session);
    return status;
}
