/* The event tables that a command uses: those of --events, or else the ones built in. */
#pragma once

#include "lib/job/settings.h"
#include "pmu/events/event.h"

enum status tables_choose(const struct settings *settings, struct event_tables *tables);

/* The tables of --events as a memory file to send to the target. -1 if it is to use its built-in ones. */
enum status tables_for_target(const struct settings *settings, int *file);
