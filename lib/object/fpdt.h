/* What the firmware timed by itself: ACPI's Firmware Performance Data Table. */
#pragma once

#include "lib/object/device_path.h"
#include "lib/object/discover.h"
#include "lib/util/alloc.h"
#include "lib/wire/format.h"

struct fpdt_event {
    bool is_mark;
    enum span_kind kind; /* SPAN_FPDT, unless it is a call of a module's */
    uint64_t began_ns, duration_ns;
    uint8_t module[GUID_BYTES];
    char name[64]; /* may be empty for a module's call */
};

struct fpdt {
    VECTOR(struct fpdt_event) events;
    bool has_wrapped; /* its clock has, so the times are right only beside one another */
};

/* The basic boot record and the starts of phases are marks. edk2's pairs of start and end records are spans.
 */
struct fpdt fpdt_read(const struct memory *memory, uint64_t table_address);
