#include "app/job.h"

#include <ctype.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "app/commands/commands.h"
#include "app/embedded.h"
#include "runtime/console.h"
#include "runtime/firmware_output.h"
#include "runtime/machine.h"

struct running_job {
    const struct settings *settings;
    enum status status;
    jmp_buf abandoned;
};

static struct running_job *running;

static void abandon(enum status status)
{
    running->status = status;
    longjmp(running->abandoned, 1);
}

static void choose_event_tables(void)
{
    machine.event_tables = machine_file(FILE_EVENTS, &machine.event_tables_size);
    if (!machine.event_tables) {
        machine.event_tables = embedded_events;
        machine.event_tables_size = (uintptr_t)embedded_events_end - (uintptr_t)embedded_events;
    }
}

static void dispatch(struct cpu *cpu, void *argument)
{
    static enum status (*const commands[COMMAND_COUNT])(struct cpu *, const struct settings *) = {
        [COMMAND_INFO] = command_info,     [COMMAND_LIST] = command_events, [COMMAND_ENCODE] = command_events,
        [COMMAND_VERIFY] = command_verify, [COMMAND_STAT] = command_stat,   [COMMAND_RECORD] = command_record,
        [COMMAND_BENCH] = command_bench,
    };
    running = argument;
    machine.abandon_job = abandon;
    if (!setjmp(running->abandoned)) {
        choose_event_tables();
        running->status = commands[running->settings->command](cpu, running->settings);
    }
    machine.abandon_job = NULL;
}

/* Takes "N" or "N-M" from the start of `*text`. */
static bool take_range(const char **text, uint64_t *low, uint64_t *high)
{
    char *end;
    if (!isdigit((unsigned char)**text))
        return false;
    *low = *high = strtoul(*text, &end, 10);
    if (end[0] == '-' && isdigit((unsigned char)end[1]))
        *high = strtoul(end + 1, &end, 10);
    *text = end;
    return *low <= *high && *high < machine.smp.count;
}

uint64_t job_choose_cpus(const char *list, bool chosen[])
{
    if (strcasecmp(list, "all") == 0) {
        memset(chosen, true, machine.smp.count);
        return 0;
    }
    uint64_t first = NO_CPU, low, high;
    for (const char *rest = list; take_range(&rest, &low, &high); rest++) {
        first = min_u64(first, low);
        memset(&chosen[low], true, high - low + 1);
        if (!*rest)
            return first;
        if (*rest != ',')
            break;
    }
    complain("--cpus takes 'all' or a list such as 0,2-3, of this machine's %u CPUs; not '%s'",
             machine.smp.count, list);
    return NO_CPU;
}

enum status job_run(struct cpu *caller, const struct settings *settings)
{
    struct running_job job = {.settings = settings};
    uint64_t chosen = settings->cpu == NO_CPU ? 0 : settings->cpu;
    if (settings->link)
        console_link();
    if (settings->cpus && (chosen = job_choose_cpus(settings->cpus, (bool[MAX_CPUS]){0})) == NO_CPU)
        return STATUS_BAD_INPUT;
    if (chosen >= machine.smp.count)
        return fail(STATUS_BAD_INPUT, "there is no CPU %lu: this machine has %u, from 0", chosen,
                    machine.smp.count);
    firmware_output_flush(); /* nothing more can be shown until the job ends */
    smp_run(caller, machine.smp.cpus[chosen], dispatch, &job);
    return job.status;
}
