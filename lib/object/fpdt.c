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
#define CROSS_MODULE_ID   0x50U
#define MODULE_AT         18U
#define FSP_CALL_BITS     0xF000U /* IntelFsp2Pkg's FspStatusCode.h */
#define FSP_ENTRY         0x0800U
#define FSP_EXIT          0x087FU
#define MAX_OPEN          32U

/* Some firmware, such as OVMF, stamps its records with ACPI's timer: 24 bits at 3.579545 MHz. */
#define TIMER_WRAP_NS UINT64_C(4686968874)

struct reading {
    struct fpdt fpdt;
    uint64_t last_ns, wrapped_ns;
    struct open_event {
        uint64_t id;
        struct fpdt_event event;
    } open[MAX_OPEN];
    size_t open_count;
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

static void add_mark(struct reading *reading, const char *name, uint64_t time_ns)
{
    struct fpdt_event *mark = vector_add(&reading->fpdt.events);
    *mark = (struct fpdt_event){.is_mark = true, .began_ns = time_ns};
    snprintf(mark->name, sizeof mark->name, "%s", name);
}

static void read_basic(struct reading *reading, struct bytes record)
{
    static const char *const names[] = {"FPDT: end of reset", "FPDT: loader loads", "FPDT: loader starts"};
    for (size_t i = 0; i < LENGTH(names); i++)
        if (bytes_field(record, 8 + 8 * i, 8))
            add_mark(reading, names[i], bytes_field(record, 8 + 8 * i, 8));
}

/* The records are in order of time, or nearly so. */
static uint64_t unwrap(struct reading *reading, uint64_t time_ns)
{
    if (time_ns && reading->last_ns < TIMER_WRAP_NS && time_ns + TIMER_WRAP_NS / 2 < reading->last_ns) {
        reading->wrapped_ns += TIMER_WRAP_NS;
        reading->fpdt.has_wrapped = true;
    }
    reading->last_ns = time_ns ? time_ns : reading->last_ns;
    return time_ns + reading->wrapped_ns;
}

static enum span_kind kind_of(uint64_t id)
{
    static const enum span_kind of_modules[] = {SPAN_START_IMAGE, SPAN_LOAD_IMAGE, SPAN_START,
                                                SPAN_SUPPORTED};
    return (id - 1) / 2 < LENGTH(of_modules) ? of_modules[(id - 1) / 2] : SPAN_FPDT;
}

/* The wrappers of FSP's API give its status codes as IDs, and the same string for every call. */
static void name_fsp_call(struct open_event *open)
{
    static const char *const calls[16] = {
        [0x2] = "FSP's NotifyPhase, at the end of firmware",
        [0x4] = "FSP's NotifyPhase, at ReadyToBoot",
        [0x6] = "FSP's NotifyPhase, after PCI enumeration",
        [0x9] = "FspSiliconInit",
        [0xB] = "FSP's TempRamExit",
        [0xD] = "FspMemoryInit",
        [0xF] = "FSP's TempRamInit",
    };
    const uint64_t step = open->id & ~(uint64_t)FSP_CALL_BITS;
    const char *name = calls[bit_field(open->id, 15, 12)];
    if (!name || (step != FSP_ENTRY && step != FSP_EXIT))
        return;
    snprintf(open->event.name, sizeof open->event.name, "%s", name);
    open->id = (open->id & FSP_CALL_BITS) + FSP_ENTRY + (step == FSP_EXIT);
}

static struct open_event read_event(struct reading *reading, struct bytes record, size_t string_at)
{
    struct open_event open = {.id = bytes_field(record, 4, 2)};
    struct fpdt_event *event = &open.event;
    const struct bytes module = bytes_part(record, MODULE_AT, GUID_BYTES);
    event->kind = kind_of(open.id);
    event->began_ns = unwrap(reading, bytes_field(record, 10, 8));
    if (!module.overrun)
        memcpy(event->module, module.next, GUID_BYTES);
    if (string_at < bytes_left(&record))
        memcpy(event->name, record.next + string_at,
               min_u64(bytes_left(&record) - string_at, sizeof event->name - 1));
    name_fsp_call(&open);
    return open;
}

static void pair(struct reading *reading, struct open_event next)
{
    const bool starts = next.id % 2 == (next.id < FIRST_NAMED_ID);
    if (next.id == CROSS_MODULE_ID && is_phase_name(next.event.name))
        add_mark(reading, next.event.name, next.event.began_ns);
    else if (starts && reading->open_count < MAX_OPEN)
        reading->open[reading->open_count++] = next;
    for (size_t i = starts ? 0 : reading->open_count; i--;) {
        struct open_event *start = &reading->open[i];
        if (start->id + 1 != next.id ||
            (next.id > FIRST_NAMED_ID && strcmp(start->event.name, next.event.name) != 0))
            continue;
        start->event.duration_ns = next.event.began_ns - start->event.began_ns;
        if (start->event.kind == SPAN_LOAD_IMAGE) /* the module is not known until it is loaded */
            memcpy(start->event.module, next.event.module, GUID_BYTES);
        if (next.event.began_ns >= start->event.began_ns)
            *vector_add(&reading->fpdt.events) = start->event;
        memmove(start, start + 1, (--reading->open_count - i) * sizeof *start);
        return;
    }
}

struct fpdt fpdt_read(const struct memory *memory, uint64_t table_address)
{
    static const uint8_t string_at[] = {UINT8_MAX, 34, 50, UINT8_MAX, 42}; /* by extended type */
    struct reading reading = {0};
    struct bytes record, basic = {0}, records = records_of(memory, table_address, ACPI_HEADER_BYTES);
    uint64_t boot_table = 0;
    while (next_record(&records, &record))
        if (bytes_field(record, 0, 2) == BOOT_POINTER)
            boot_table = bytes_field(record, 8, 8);
    if (!boot_table || bytes_field(memory->at(memory->context, boot_table), 0, 4) != FBPT_SIGNATURE)
        return reading.fpdt;

    for (records = records_of(memory, boot_table, FBPT_HEADER_BYTES); next_record(&records, &record);) {
        const uint64_t type = bytes_field(record, 0, 2);
        if (type == BASIC_BOOT)
            basic = record;
        else if (type - FIRST_EXTENDED < LENGTH(string_at))
            pair(&reading, read_event(&reading, record, string_at[type - FIRST_EXTENDED]));
    }
    /* Its times are in no order with the others, so their wraps cannot be counted. */
    if (!reading.fpdt.has_wrapped)
        read_basic(&reading, basic);
    return reading.fpdt;
}
