/* `list` and `encode`, for the CPU that they run on. */
#include "app/commands/commands.h"
#include "pmu/show/describe.h"
#include "runtime/machine.h"
#include "runtime/measure.h"

enum status command_events(struct cpu *cpu, const struct settings *settings)
{
    struct bp_session *session = measure_open(cpu, 0);
    struct event_tables tables = {machine.event_tables, machine.event_tables_size};
    enum status status = describe_events(settings, session_pmu(session), 1, tables);
    measure_close(session);
    return status;
}
