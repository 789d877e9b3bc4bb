/* What `list`, `encode` and `info` print, on the host and on the target alike. */
#pragma once

#include <stdio.h>

#include "pmu/events/event.h"

/* The events that this core has. `pattern` is NULL, a piece of a name or description, or a glob. */
void show_event_list(FILE *out, const struct pmu *pmu, struct event_tables tables, const char *pattern);

/*
 * One line: "config=0x1b7 config1=0x10081 usr=1 os=1", and then "# why" if the event cannot be counted. An
 * unsupported event that has no encoding at all begins with "<not supported>" instead.
 */
void show_encoding(FILE *out, const struct event *event);

/* Lines of "label: value", with the values after the first SHOW_LABEL_WIDTH characters. */
#define SHOW_LABEL_WIDTH 14
void show_pmu(FILE *out, const struct pmu *pmu);

/* The members of a JSON object on one line, with no braces and no comma at either end. */
void show_pmu_json_members(FILE *out, const struct pmu *pmu);
