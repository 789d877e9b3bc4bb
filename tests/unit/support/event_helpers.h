/* What the tests of processors and events share. Each function fails the test rather than return an error. */
#pragma once

#include <stdio.h>

#include "lib/base/bits.h"
#include "pmu/events/event.h"
#include "tests/unit/support/unit.h"

#define FIXED(n) BIT64(FIXED_COUNTER_BASE + (n))

/* An empty text, in a buffer that the next call reuses. */
struct text *fresh_error(void);

void assert_has_text(const char *text, const char *part);

/* The first kind of core of a model, or of "MODEL/N" the Nth. */
struct pmu pmu_of_model(const char *model);

/* perf's tables, from scripts/events.sh. The bytes come from malloc. */
struct event_tables compile_perf_tables(void);

/*
 * The same, and not to be freed. The build's copy if there is one, as compiling is slow under the sanitizers.
 */
struct event_tables perf_tables(void);

/* Valid until the next call. */
struct event_list *events_on(const char *model, const char *text);

/* A file of tab-separated values, past its header. */
FILE *open_table(const char *path);

/* One in ../shared/data. Skips the test if there is no such folder. */
FILE *open_shared_table(const char *name);

#define MAX_CELLS 16U

struct table_row {
    char line[512];
    const char *cells[MAX_CELLS];
};

bool read_table_row(FILE *table, struct table_row *row);
uint64_t cell_number(const struct table_row *row, unsigned column);

/*
 * Creates a file under a folder that goes when the test program ends. The path is valid until the next call.
 */
const char *write_scratch_file(const char *name, const void *bytes, size_t size);
const char *scratch_path(const char *name);
