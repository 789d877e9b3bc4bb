#include "pmu/show/describe.h"

#include <stdlib.h>

#include "lib/util/alloc.h"
#include "pmu/show/show.h"

#define ERROR_SIZE 1024U

static bool has_every_event(const struct event_list *list)
{
    for (unsigned i = 0; i < list->count; i++)
        if (list->events[i].unsupported)
            return false;
    return true;
}

/* On a hybrid processor it uses the first kind of core that has the events, so cpu_atom/ needs no option. */
static enum status encode(const char *text, const struct pmu *pmus, unsigned count,
                          struct event_tables tables)
{
    struct event_list *lists = allocate(count, sizeof *lists);
    const struct event_list *best = NULL;
    char message[ERROR_SIZE];

    for (unsigned i = count; i--;) {
        struct text error = text_over(message, sizeof message);
        if (event_parse(&lists[i], text, &pmus[i], tables, &error) &&
            (!best || has_every_event(&lists[i]) || !has_every_event(best)))
            best = &lists[i];
    }
    for (unsigned i = 0; best && i < best->count; i++)
        show_encoding(stdout, &best->events[i]);
    free(lists);
    return best ? STATUS_OK : fail(STATUS_BAD_INPUT, "%s", message);
}

enum status describe_events(const struct settings *settings, const struct pmu *pmus, unsigned count,
                            struct event_tables tables)
{
    enum status status = STATUS_OK;
    if (settings->command == COMMAND_LIST) {
        for (unsigned i = 0; i < count; i++)
            show_event_list(stdout, &pmus[i], tables, settings->operands[0]);
        return status;
    }
    for (char **text = settings->operands; *text; text++)
        if (encode(*text, pmus, count, tables) != STATUS_OK)
            status = STATUS_BAD_INPUT;
    return status;
}

void describe_core_begin(const struct pmu *pmu, unsigned index, bool json)
{
    if (json) {
        fputs(index == 0 ? "{" : index == 1 ? ", \"other_cores\": [{" : ", {", stdout);
        show_pmu_json_members(stdout, pmu);
    } else {
        fputs(index ? "\n" : "", stdout);
        show_pmu(stdout, pmu);
    }
}

void describe_core_end(unsigned index, unsigned count, bool json)
{
    if (json && index)
        fputs(index + 1 == count ? "}]" : "}", stdout);
}
