/* A boot's time by module. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/report/boot_parts.h"

#define LEAST_SHOWN_NS   50000U /* what rounds to 0.1 ms */
#define SUMMARY_DEVICES  3U
#define LEAST_SUMMARY_NS 1000000U

struct device_time {
    const char *path;
    uint64_t ns;
};

static void print_cell(FILE *out, int width, const char *mark, uint64_t ns)
{
    char text[32] = "-";
    if (ns >= LEAST_SHOWN_NS)
        snprintf(text, sizeof text, "%s%.1f", mark, ms(ns));
    fprintf(out, " %*s", width, text);
}

static int by_time(const void *left, const void *right)
{
    const struct device_time *a = left, *b = right;
    return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns) : strcmp(a->path, b->path);
}

static void print_devices(FILE *out, const struct profile *profile, const char *module, bool is_summary)
{
    VECTOR(struct device_time) list = {0};
    for (const struct span *span = profile->spans.items; span < profile->spans.items + profile->spans.count;
         span++) {
        const char *owner = *span_device(span) ? span_module(profile, span) : NULL;
        if (!owner || strcmp(owner, module) != 0)
            continue;
        size_t i = 0;
        while (i < list.count && strcmp(list.items[i].path, span_device(span)) != 0)
            i++;
        if (i == list.count)
            vector_add(&list)->path = span_device(span);
        list.items[i].ns += span->duration_ns;
    }
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_time);
    for (size_t i = 0; i < list.count; i++)
        if (!is_summary || (i < SUMMARY_DEVICES && list.items[i].ns >= LEAST_SUMMARY_NS))
            fprintf(out, "%83.1f    on %s\n", ms(list.items[i].ns), list.items[i].path);
    free(list.items);
}

static void print_row(FILE *out, const struct blame *row)
{
    fprintf(out, "%10.1f", ms(row->ns));
    for (enum cause_kind kind = CAUSE_DELAY; kind <= CAUSE_SMM; kind++)
        print_cell(out, 8, "", row->by_cause[kind]);
    print_cell(out, 8, "", row->by_call[SPAN_LOAD_IMAGE]);
    if (row->by_call[SPAN_START_IMAGE])
        print_cell(out, 8, "", row->by_call[SPAN_START_IMAGE]);
    else
        print_cell(out, 8, "~", row->sampled_entry_ns);
    print_cell(out, 9, "", row->by_call[SPAN_SUPPORTED]);
    print_cell(out, 8, "", row->by_call[SPAN_START]);
    fprintf(out, "  %s\n", row->module);
}

void print_blame(FILE *out, const struct profile *profile, size_t rows)
{
    const blames list = blame_modules(profile);
    const size_t shown = rows ? min_u64(rows, list.count) : list.count;
    uint64_t rest_ns = 0;
    fprintf(out, "\n%10s %35s %36s\n", "charged", "|----------- of which ------------|",
            "|-- its calls, with all they did --|");
    fprintf(out, "%10s %8s %8s %8s %8s %8s %8s %9s %8s  module\n", "ms", "delay", "device", "idle", "SMM",
            "load", "entry", "Supported", "Start");
    for (const struct blame *row = list.items; row < list.items + list.count; row++) {
        if (row >= list.items + shown) {
            rest_ns += row->ns;
            continue;
        }
        print_row(out, row);
        print_devices(out, profile, row->module, shown < list.count);
    }
    if (shown < list.count)
        fprintf(out, "%10.1f in %zu more\n", ms(rest_ns), list.count - shown);
    if (!profile->causes.count)
        fputs("   This capture has no causes, so time is charged to the image in which it was spent.\n", out);
    free(list.items);
}
