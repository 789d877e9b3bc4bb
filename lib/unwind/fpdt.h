/* What the firmware timed by itself: ACPI's Firmware Performance Data Table. */
#pragma once

#include "lib/object/discover.h"
#include "lib/wire/write.h"

/* Sends its basic boot record as marks, and edk2's paired records as spans. */
void fpdt_send(const struct memory *memory, uint64_t table_address, struct capture_writer *writer);
