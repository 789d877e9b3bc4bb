/* What the firmware timed by itself: ACPI's Firmware Performance Data Table. */
#pragma once

#include "lib/object/discover.h"

struct fpdt_listener {
    void (*mark)(void *context, const char *name, uint64_t time_ns);
    void (*span)(void *context, const char *name, uint64_t began_ns, uint64_t duration_ns);
    void *context;
};

/* Delivers the basic boot record as marks, and edk2's pairs of start and end records as spans. */
void fpdt_read(const struct memory *memory, uint64_t table_address, const struct fpdt_listener *listener);
