/* The vendors' event tables: the layout of the blob, and a reader that checks every size and offset. */
#pragma once

#include "lib/base/slice.h"
#include "pmu/events/encoding.h"

/* A header, the models, the records and the strings follow each other, little-endian and with no padding. */
#define TABLES_MAGIC "bpevent1"

struct tables_header {
    char magic[8];
    uint32_t model_count;
    uint32_t record_count;
    uint32_t strings_size; /* the last byte is 0 */
};

/* The core type of a table that has only names: those of a processor's events that we cannot count. */
#define TABLES_NO_CORE 0xFFU

/* The records that one kind of core has. The first model that matches wins. */
struct tables_model {
    uint32_t first_record, record_count;
    uint16_t family;
    uint16_t steppings; /* bit i: stepping i */
    uint8_t vendor;
    uint8_t model;
    uint8_t core_type;    /* 0 for any */
    uint8_t native_model; /* 0 for any */
};

struct tables_record {
    uint64_t config, config1;
    uint32_t name, description; /* offsets in the strings */
    uint32_t gp_counters;       /* 0 for any */
    uint32_t deprecated;
};

_Static_assert(sizeof(struct tables_header) == 20 && sizeof(struct tables_model) == 16 &&
                   sizeof(struct tables_record) == 32,
               "the blob's parts have no padding");

/* The events of one kind of core, in order of name. */
struct vendor_table {
    const char *records;
    uint32_t count;
    const char *strings;
    uint32_t strings_size;
    uint8_t core_type, native_model;
};

struct vendor_event {
    const char *name; /* in lower case */
    const char *description;
    bool deprecated;
    struct encoding encoding;
};

/* Empty if the blob is damaged, or has nothing for this core. */
struct vendor_table vendor_table_of(struct event_tables tables, const struct cpu_id *cpu);

struct vendor_event vendor_table_event(const struct vendor_table *table, uint32_t index);

bool vendor_table_find(const struct vendor_table *table, struct slice name, struct encoding *encoding);

/* Whether a table is for exactly this core type and native model of the processor. */
bool vendor_tables_name_core(struct event_tables tables, const struct cpu_id *cpu);

/* Looks in this core's table. A name that only the processor's other tables have is unsupported. */
bool vendor_event_find(struct event_tables tables, const struct cpu_id *cpu, struct slice name,
                       struct encoding *encoding);
