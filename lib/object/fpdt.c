/* ACPI 6.5, "Firmware Performance Data Table"; edk2's ExtendedFirmwarePerformance.h and PerformanceLib.h. */
#include "lib/object/fpdt.h"

#include <stdio.h>
#include <string.h>

#include "lib/base/bits.h"

#define ACPI_HEADER_BYTES 36U
#define FBPT_HEADER_BYTES 8U
#define FBPT_SIGNATURE    0x54504246U
#define BOOT_POINTER      0U
#define BASIC_BOOT        2U
#define FIRST_EXTENDED    0x1010U
#define FIRST_NAMED_ID    0x10U /* below it, a start is odd; from it on, even. The end is the next number */
#define MAX_OPEN          32U

struct fpdt_event {
    uint64_t id, time_ns;
    char name[64];
};

struct open_events {
    struct fpdt_event items[MAX_OPEN];
    size_t count;
};

static struct bytes records_of(const struct memory *memory, uint64_t address, size_t header_size)
{
    struct bytes table = memory->at(memory->context, address);
    return bytes_part(table, header_size, bytes_field(table, 4, 4) - header_size);
}

static bool next_record(struct bytes *records, struct bytes *record)
{
    uint64_t size = bytes_field(*records, 2, 1);
    *record = bytes_part(*records, 0, size);
    return size && bytes_take(records, size);
}

static void read_basic(struct bytes record, const struct fpdt_listener *listener)
{
    static const char *const names[] = {"FPDT: end of reset", "FPDT: loader loads", "FPDT: loader starts"};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (bytes_field(record, 8 + 8 * i, 8))
            listener->mark(listener->context, names[i], bytes_field(record, 8 + 8 * i, 8));
}

/* Named by its string, if its type has one, and else by the start of its module's GUID. */
static struct fpdt_event read_event(struct bytes record, size_t string_at)
{
    struct fpdt_event event = {bytes_field(record, 4, 2), bytes_field(record, 10, 8), ""};
    if (string_at < bytes_left(&record))
        memcpy(event.name, record.next + string_at,
               min_u64(bytes_left(&record) - string_at, sizeof event.name - 1));
    if (!*event.name)
        snprintf(event.name, sizeof event.name, "%08lX", bytes_field(record, 18, 4));
    return event;
}

static void pair(struct open_events *open, struct fpdt_event event, const struct fpdt_listener *listener)
{
    if (event.id % 2 == (event.id < FIRST_NAMED_ID)) {
        if (open->count < MAX_OPEN)
            open->items[open->count++] = event;
        return;
    }
    for (size_t i = open->count; i--;) {
        struct fpdt_event *start = &open->items[i];
        if (start->id + 1 != event.id || (event.id > FIRST_NAMED_ID && strcmp(start->name, event.name) != 0))
            continue;
        if (event.time_ns >= start->time_ns)
            listener->span(listener->context, event.name, start->time_ns, event.time_ns - start->time_ns);
        memmove(start, start + 1, (--open->count - i) * sizeof *start);
        return;
    }
}

void fpdt_read(const struct memory *memory, uint64_t table_address, const struct fpdt_listener *listener)
{
    static const uint8_t string_at[] = {UINT8_MAX, 34, 50, UINT8_MAX, 42}; /* by extended type */
    struct open_events open = {0};
    struct bytes record, records = records_of(memory, table_address, ACPI_HEADER_BYTES);
    uint64_t boot_table = 0;
    while (next_record(&records, &record))
        if (bytes_field(record, 0, 2) == BOOT_POINTER)
            boot_table = bytes_field(record, 8, 8);
    if (!boot_table || bytes_field(memory->at(memory->context, boot_table), 0, 4) != FBPT_SIGNATURE)
        return;

    for (records = records_of(memory, boot_table, FBPT_HEADER_BYTES); next_record(&records, &record);) {
        uint64_t type = bytes_field(record, 0, 2);
        if (type == BASIC_BOOT)
            read_basic(record, listener);
        else if (type - FIRST_EXTENDED < LENGTH(string_at))
            pair(&open, read_event(record, string_at[type - FIRST_EXTENDED]), listener);
    }
}
