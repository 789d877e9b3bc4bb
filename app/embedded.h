/* What the build puts inside bareperf.efi. */
#pragma once

#include "lib/object/symbols.h"

extern const char embedded_events[], embedded_events_end[];
extern const char embedded_demo[], embedded_demo_end[];

/* Our own functions, from scripts/symbol-table.sh. */
extern struct symbol own_symbols[];
extern const size_t own_symbol_count;
