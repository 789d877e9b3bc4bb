/* The layouts of `perf stat`: the table, -x and --json (perf-stat(1), "CSV FORMAT" and "JSON FORMAT"). */
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/base/scale.h"
#include "lib/report/parts.h"

#define NS_PER_MS     1e6
#define PPM_A_PERCENT 1e4

struct row {
    const struct event_record *record;
    const struct core_event *core; /* NULL on a row of totals */
    struct part_name part;
    const char *absent; /* what stands in place of a count */
    char count[32];     /* ungrouped */
    const char *unit;
    double running; /* percent */
    bool has_ratio;
    double ratio;
    bool modelled, ratio_modelled;
    bool disturbed; /* SMIs or foreign NMIs are in the count */
};

static const char *absence(const struct event_record *record)
{
    if (record->flags & EVENT_UNSUPPORTED)
        return "<not supported>";
    return record->running_ns ? NULL : "<not counted>";
}

static size_t row_count(const struct profile *profile)
{
    return profile->cores.count + profile->event_count;
}

/* A part's events come in order, unless a line was lost. */
static const struct profile_event *sibling(const struct profile *profile, const struct core_event *core,
                                           uint64_t index)
{
    const uint64_t at = (uint64_t)(core - profile->cores.items) - core->index + index;
    if (at < profile->cores.count && profile->cores.items[at].cpu == core->cpu &&
        profile->cores.items[at].index == index)
        return &profile->cores.items[at].part;
    return profile_core_event(profile, core->cpu, index);
}

/* The counters do not run while the program sleeps, and then they miss nothing. */
static bool is_idle_interval(const struct profile *profile, const struct core_event *core)
{
    return core && profile->part_kind == PART_INTERVAL && !core->part.record.enabled_ns &&
           !(core->part.record.flags & EVENT_UNSUPPORTED);
}

/* Each part's rows come first, if there were several, and then the totals. */
static struct row make_row(const struct profile *profile, size_t number)
{
    const struct core_event *core = number < profile->cores.count ? &profile->cores.items[number] : NULL;
    const struct event_record *record =
        core ? &core->part.record : &profile->events[number - profile->cores.count].record;
    const bool is_idle = is_idle_interval(profile, core);
    struct row row = {
        .record = record,
        .core = core,
        .part = core ? profile_part_name(profile, core->cpu) : (struct part_name){"all"},
        .absent = is_idle ? NULL : absence(record),
        .unit = record->flags & EVENT_CLOCK ? "msec" : "",
        .running = is_idle || record->flags & EVENT_UNSUPPORTED
                       ? 100
                       : percent(record->running_ns, record->enabled_ns),
        .modelled = record->flags & EVENT_MODELLED,
    };
    struct disturbances others;
    profile_disturbances(profile, &others);
    row.disturbed = !row.absent && (others.smis || others.foreign_nmis);
    if (row.absent)
        snprintf(row.count, sizeof row.count, "%s", row.absent);
    else if (record->flags & EVENT_CLOCK)
        snprintf(row.count, sizeof row.count, "%.2f", (double)record->estimate / NS_PER_MS);
    else
        snprintf(row.count, sizeof row.count, "%lu", record->estimate);

    if (row.absent || !record->ratio_base || record->ratio_base > profile->event_count)
        return row;
    const struct profile_event *divisor =
        core ? sibling(profile, core, record->ratio_base - 1) : &profile->events[record->ratio_base - 1];
    if (!divisor)
        return row;
    const struct event_record *base = &divisor->record;
    row.ratio_modelled = base->flags & EVENT_MODELLED;
    row.has_ratio = !absence(base) && base->estimate;
    row.ratio =
        percent(record->estimate, base->estimate) / (record->flags & EVENT_RATIO_IS_PERCENT ? 1 : 100);
    return row;
}

static bool is_scaled(const struct row *row)
{
    return !row->absent && row->record->running_ns < row->record->enabled_ns;
}

static void print_row(FILE *out, const struct profile *profile, const struct row *row, int name_width)
{
    const struct event_record *record = row->record;
    bool is_plain_number = !row->absent && !*row->unit;
    char notes[256] = "";
    FILE *note = fmemopen(notes, sizeof notes, "w");

    if (row->modelled)
        fputs("  (modelled)", note);
    if (row->disturbed)
        fputs("  (disturbed)", note);
    if (row->has_ratio)
        fprintf(note, "  # %6.2f%s %s%s", row->ratio, record->flags & EVENT_RATIO_IS_PERCENT ? "%" : "",
                record->ratio_label, !row->modelled && row->ratio_modelled ? " (by the model)" : "");
    if (record->runs > 1 && !row->absent)
        fprintf(note, "  ( +- %.2f%%, spread %s%s )", (double)record->error_ppm / PPM_A_PERCENT,
                grouped(record->maximum - record->minimum).chars, *row->unit ? " ns" : "");
    if (is_scaled(row))
        fprintf(note, "  (scaled from %s, %.2f%%)", grouped(record->value).chars, row->running);
    fclose(note);
    if (profile->cores.count)
        fprintf(out, "%-*s", profile->part_kind == PART_CPU ? 8 : 14, row->part.chars);
    fprintf(out, "%18s %-4s %-*s%s\n", is_plain_number ? grouped(record->estimate).chars : row->count,
            row->unit, *notes ? name_width : 0, record->name, notes);
}

static void print_disturbances(FILE *out, const struct profile *profile)
{
    struct disturbances others;
    if (!profile_disturbances(profile, &others))
        return;
    if (others.counts_smis)
        fprintf(out, "%18s SMIs\n", grouped(others.smis).chars);
    else
        fprintf(out, "%18s SMIs, which this processor does not count\n", "<unknown>");
    fprintf(out, "%18s foreign NMIs\n", grouped(others.foreign_nmis).chars);
    if (others.smis || others.foreign_nmis)
        fputs("\n The counts include the handlers of those interrupts.\n", out);
}

void report_counts(FILE *out, const struct profile *profile)
{
    const char *command = profile_fact(profile, FACT_COMMAND);
    uint64_t runs = 0, elapsed_ns = 0, name_width = 0;
    for (size_t i = 0; i < row_count(profile); i++) {
        struct row row = make_row(profile, i);
        runs = max_u64(runs, row.record->runs);
        name_width = max_u64(name_width, strlen(row.record->name));
        if (row.core || !profile->cores.count) /* a total's time is the sum of the CPUs' */
            elapsed_ns = max_u64(elapsed_ns, row.record->enabled_ns);
    }
    if (profile_fact(profile, FACT_ELAPSED))
        elapsed_ns = strtoull(profile_fact(profile, FACT_ELAPSED), NULL, 10);

    fputs("\n Performance counter stats", out);
    if (command)
        fprintf(out, " for '%s'", command);
    if (runs > 1)
        fprintf(out, " (%lu runs)", runs);
    fputs(":\n\n", out);
    for (size_t i = 0; i < row_count(profile); i++) {
        struct row row = make_row(profile, i);
        if (*row.record->name)
            print_row(out, profile, &row, (int)name_width);
    }
    fprintf(out, "\n%8lu.%09lu seconds %s elapsed\n", elapsed_ns / NS_PER_SECOND, elapsed_ns % NS_PER_SECOND,
            profile_fact(profile, FACT_EMULATOR) ? "of emulated time" : "time");
    print_disturbances(out, profile);
}

static const char *ratio_unit(const struct row *row)
{
    return row->has_ratio ? row->record->ratio_label : "";
}

/* Quoted as in RFC 4180 if it has to be. A spreadsheet must not take it for a formula. */
static void print_field(FILE *out, const char *text, const char *separator)
{
    const bool quoted = (*separator && strstr(text, separator)) || strchr(text, '"');
    fputs(quoted ? "\"" : "", out);
    fputs(*text && strchr("=+-@", *text) ? "'" : "", out);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "%c\"" : "%c", *text);
    fputs(quoted ? "\"" : "", out);
}

__attribute__((format(printf, 3, 4))) static void add_field(FILE *out, const char *separator,
                                                            const char *format, ...)
{
    char text[CAPTURE_MAX_STRING];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fputs(separator, out);
    print_field(out, text, separator);
}

/* perf's columns, and one more on the rows of modelled events and of disturbed runs. */
void report_counts_separated(FILE *out, const struct profile *profile, const char *separator)
{
    for (size_t i = 0; i < row_count(profile); i++) {
        struct row row = make_row(profile, i);
        const struct event_record *record = row.record;

        if (profile->cores.count)
            fprintf(out, "%s%s", row.part.chars, separator);
        print_field(out, row.count, separator);
        add_field(out, separator, "%s", row.unit);
        add_field(out, separator, "%s", record->name);
        if (record->runs > 1)
            add_field(out, separator, "%.2f%%", (double)record->error_ppm / PPM_A_PERCENT);
        add_field(out, separator, "%lu", record->running_ns);
        add_field(out, separator, "%.2f", row.running);
        if (row.has_ratio)
            add_field(out, separator, "%.2f", row.ratio);
        else
            fputs(separator, out);
        add_field(out, separator, "%s", ratio_unit(&row));
        if (row.modelled || row.disturbed)
            add_field(out, separator, "%s",
                      !row.disturbed ? "modelled"
                      : row.modelled ? "modelled+disturbed"
                                     : "disturbed");
        fputc('\n', out);
    }
}

void report_counts_json(FILE *out, const struct profile *profile)
{
    struct disturbances others;
    const bool states_disturbances = profile_disturbances(profile, &others);
    for (size_t i = 0; i < row_count(profile); i++) {
        struct row row = make_row(profile, i);
        const struct event_record *record = row.record;

        fputc('{', out);
        if (row.core && profile->part_kind == PART_CPU)
            fprintf(out, "\"cpu\" : \"%lu\", ", row.core->cpu);
        else if (row.core)
            fprintf(out, profile->part_kind == PART_THREAD ? "\"thread\" : \"%s\", " : "\"interval\" : %s, ",
                    row.part.chars);
        fprintf(out, "\"counter-value\" : \"%s%s\", \"unit\" : \"%s\", \"event\" : ", row.count,
                row.absent || *row.unit ? "" : ".000000", row.unit);
        report_json_string(out, record->name);
        if (record->runs > 1)
            fprintf(out, ", \"variance\" : %.2f", (double)record->error_ppm / PPM_A_PERCENT);
        fprintf(out, ", \"event-runtime\" : %lu, \"pcnt-running\" : %.2f", record->running_ns, row.running);
        if (row.has_ratio) {
            fprintf(out, ", \"metric-value\" : \"%f\", \"metric-unit\" : ", row.ratio);
            report_json_string(out, ratio_unit(&row));
        }
        if (states_disturbances && others.counts_smis)
            fprintf(out, ", \"smis\" : %lu", others.smis);
        if (states_disturbances)
            fprintf(out, "%s, \"foreign-nmis\" : %lu", others.counts_smis ? "" : ", \"smis\" : null",
                    others.foreign_nmis);
        if (!row.absent)
            fprintf(out, ", \"raw-value\" : %lu, \"time-enabled\" : %lu", record->value, record->enabled_ns);
        fprintf(out, ", \"modelled\" : %s}\n", row.modelled ? "true" : "false");
    }
}

void report_regions_separated(FILE *out, const struct profile *profile, const char *separator)
{
    for (const struct region_row *row = profile->regions.items;
         row < profile->regions.items + profile->regions.count; row++) {
        const struct event_record *event = &profile->events[row->event].record;
        const uint64_t numbers[] = {row->count, row->total,   row->minimum,  row->median,
                                    row->p99,   row->maximum, row->unmatched};
        fputs("region", out);
        add_field(out, separator, "%s", row->name);
        add_field(out, separator, "%s", event->name);
        for (size_t i = 0; i < LENGTH(numbers); i++)
            add_field(out, separator, "%lu", numbers[i]);
        if (event->flags & EVENT_MODELLED)
            add_field(out, separator, "modelled");
        fputc('\n', out);
    }
}

void report_regions_json(FILE *out, const struct profile *profile)
{
    for (const struct region_row *row = profile->regions.items;
         row < profile->regions.items + profile->regions.count; row++) {
        const struct event_record *event = &profile->events[row->event].record;
        fputs("{\"region\" : ", out);
        report_json_string(out, row->name);
        fputs(", \"event\" : ", out);
        report_json_string(out, event->name);
        fprintf(out,
                ", \"visits\" : %lu, \"total\" : %lu, \"min\" : %lu, \"median\" : %lu, \"p99\" : %lu, "
                "\"max\" : %lu, \"unmatched\" : %lu, \"modelled\" : %s}\n",
                row->count, row->total, row->minimum, row->median, row->p99, row->maximum, row->unmatched,
                event->flags & EVENT_MODELLED ? "true" : "false");
    }
}
