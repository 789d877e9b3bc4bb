#include "host/commands/tables.h"

#include <stdlib.h>

#include "host/embedded/embedded.h"
#include "host/events/compile.h"
#include "host/system/files.h"

enum status tables_choose(const struct settings *settings, struct event_tables *tables)
{
    char message[1024];
    struct text error = text_over(message, sizeof message);
    *tables =
        (struct event_tables){embedded_events, (uintptr_t)embedded_events_end - (uintptr_t)embedded_events};
    if (settings->events_directory && !event_tables_compile(settings->events_directory, tables, &error))
        return fail(STATUS_BAD_INPUT, "%s", message);
    return STATUS_OK;
}

enum status tables_for_target(const struct settings *settings, int *file)
{
    struct event_tables tables;
    *file = -1;
    if (!settings->events_directory)
        return STATUS_OK;
    if (tables_choose(settings, &tables) != STATUS_OK)
        return STATUS_BAD_INPUT;
    *file = memory_file(tables.bytes, tables.size);
    free((void *)tables.bytes);
    return STATUS_OK;
}
