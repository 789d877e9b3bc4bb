#include "pmu/events/tables.h"

#include "lib/base/bits.h"

/* The blob need not be aligned, so every part is copied out. */
static struct tables_header checked_header(struct event_tables tables)
{
    struct tables_header header;
    if (tables.size < sizeof header)
        return (struct tables_header){0};
    __builtin_memcpy(&header, tables.bytes, sizeof header);
    size_t size = sizeof header + header.model_count * sizeof(struct tables_model) +
                  header.record_count * sizeof(struct tables_record) + header.strings_size;
    bool sound = __builtin_memcmp(header.magic, TABLES_MAGIC, sizeof header.magic) == 0 &&
                 size <= tables.size && header.strings_size && !((const char *)tables.bytes)[size - 1];
    return sound ? header : (struct tables_header){0};
}

static bool is_processor(const struct tables_model *model, const struct cpu_id *cpu)
{
    return model->vendor == cpu->vendor && model->family == cpu->family && model->model == cpu->model &&
           model->steppings & BIT64(cpu->stepping);
}

static bool is_core(const struct tables_model *model, const struct cpu_id *cpu)
{
    /* With its E-cores off, a hybrid part may state no type. */
    if (cpu->core_type == CORE_TYPE_UNSTATED)
        return model->core_type != CORE_TYPE_ATOM && model->core_type != TABLES_NO_CORE;
    return (!model->core_type || model->core_type == cpu->core_type) &&
           (!model->native_model || model->native_model == cpu->native_model);
}

/*
 * The next table from model `*index` on: with `own` for this kind of core, else for the processor's others.
 */
static bool next_table(struct event_tables tables, const struct cpu_id *cpu, bool own, uint32_t *index,
                       struct vendor_table *table)
{
    struct tables_header header = checked_header(tables);
    while (*index < header.model_count) {
        const char *models = (const char *)tables.bytes + sizeof header;
        struct tables_model model;
        __builtin_memcpy(&model, models + (*index)++ * sizeof model, sizeof model);
        if (!is_processor(&model, cpu) || is_core(&model, cpu) != own ||
            (uint64_t)model.first_record + model.record_count > header.record_count)
            continue;
        const char *records = models + header.model_count * sizeof model;
        *table = (struct vendor_table){
            .records = records + model.first_record * sizeof(struct tables_record),
            .count = model.record_count,
            .core_type = model.core_type,
            .native_model = model.native_model,
            .strings = records + header.record_count * sizeof(struct tables_record),
            .strings_size = header.strings_size,
        };
        return true;
    }
    return false;
}

struct vendor_table vendor_table_of(struct event_tables tables, const struct cpu_id *cpu)
{
    struct vendor_table table = {0};
    uint32_t index = 0;
    next_table(tables, cpu, true, &index, &table);
    return table;
}

bool vendor_tables_name_core(struct event_tables tables, const struct cpu_id *cpu)
{
    struct vendor_table table;
    for (uint32_t index = 0; next_table(tables, cpu, true, &index, &table);)
        if (table.core_type == cpu->core_type && table.native_model == cpu->native_model)
            return true;
    return false;
}

static const char *string_at(const struct vendor_table *table, uint32_t offset)
{
    return offset < table->strings_size ? table->strings + offset : "";
}

struct vendor_event vendor_table_event(const struct vendor_table *table, uint32_t index)
{
    struct tables_record record;
    __builtin_memcpy(&record, table->records + index * sizeof record, sizeof record);
    return (struct vendor_event){
        .name = string_at(table, record.name),
        .description = string_at(table, record.description),
        .deprecated = record.deprecated,
        .encoding = {.config = record.config, .config1 = record.config1, .counters = record.gp_counters},
    };
}

bool vendor_table_find(const struct vendor_table *table, struct slice name, struct encoding *encoding)
{
    for (uint32_t i = 0; i < table->count; i++) {
        struct vendor_event event = vendor_table_event(table, i);
        if (slice_is(name, event.name)) {
            *encoding = event.encoding;
            return true;
        }
    }
    return false;
}

bool vendor_event_find(struct event_tables tables, const struct cpu_id *cpu, struct slice name,
                       struct encoding *encoding)
{
    struct vendor_table table = vendor_table_of(tables, cpu);
    if (vendor_table_find(&table, name, encoding))
        return true;
    for (uint32_t index = 0; next_table(tables, cpu, false, &index, &table);) {
        if (vendor_table_find(&table, name, encoding)) {
            *encoding = (struct encoding){
                .unsupported = table.core_type == TABLES_NO_CORE
                                   ? "it needs a PMU or a filter register that bareperf does not use"
                                   : "only this processor's other kind of core has it"};
            return true;
        }
    }
    return false;
}
