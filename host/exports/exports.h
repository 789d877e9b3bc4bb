/* Writes a capture in other tools' formats. If `only` is not NULL, only that event's samples are written. */
#pragma once

#include "host/captures/capture.h"

/* perf.data, and beside it the folder PATH.symbols, where perf finds the names. */
enum status export_perf(const char *path, const struct capture *capture, const struct profile_event *only);

/* Trace-event JSON, for Perfetto and Chromium. */
void export_trace(FILE *out, const struct capture *capture, const struct profile_event *only);

/* An ELF file with nothing in it but the symbols in [base, base + size), at their offsets from the base. */
void export_symbol_file(FILE *out, struct symbols symbols, uint64_t base, uint64_t size);
