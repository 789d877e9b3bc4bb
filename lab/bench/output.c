#include "lab/bench/output.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/report/parts.h"

#define ABSENT   "<not supported>"
#define MODELLED " (modelled)"

/* Never "-0.00". */
static struct number_text shown(const struct outcome *outcome, double value)
{
    struct number_text text;
    bool whole = outcome->settings->no_normalization;
    snprintf(text.chars, sizeof text.chars, "%.*f", whole ? 0 : 2,
             fabs(value) <= (whole ? 0.5 : 0.005) ? 0 : value);
    return text;
}

static bool is_left_out(const struct outcome *outcome, size_t metric)
{
    bool empty = outcome->settings->remove_empty && !outcome->metrics[metric].absent;
    for (size_t point = 0; empty && point < outcome->points.count; point++)
        empty = !strpbrk(shown(outcome, outcome_result(outcome, point, metric)->value).chars, "123456789");
    return empty;
}

static void print_bins(FILE *out, const struct outcome *outcome, const struct result *result)
{
    uint64_t largest = 0, runs = outcome->settings->measurements;
    double width = (result->maximum - result->minimum) / HISTOGRAM_BINS;
    for (unsigned bin = 0; bin < HISTOGRAM_BINS; bin++)
        largest = max_u64(largest, result->bins[bin]);
    for (unsigned bin = 0; bin < (width > 0 ? HISTOGRAM_BINS : 1); bin++) {
        print_share(out, (struct cost){result->bins[bin], result->bins[bin]}, largest,
                    (struct cost){runs, runs});
        fprintf(out, width > 0 ? "from %g\n" : "%g\n", result->minimum + bin * width);
    }
}

static void print_line(FILE *out, const struct outcome *outcome, size_t point, size_t index)
{
    const struct bench_settings *settings = outcome->settings;
    const struct metric *metric = &outcome->metrics[index];
    const struct result *result = outcome_result(outcome, point, index);

    if (metric->absent) {
        fprintf(out, "%s: " ABSENT "\n", metric->label);
        return;
    }
    fprintf(out, "%s: %s", metric->label, shown(outcome, result->value).chars);
    if (settings->range)
        fprintf(out, " [%s;%s]", shown(outcome, result->low).chars, shown(outcome, result->high).chars);
    if (settings->stats)
        fprintf(out, " (min %s, median %s, max %s)", shown(outcome, result->minimum).chars,
                shown(outcome, result->median).chars, shown(outcome, result->maximum).chars);
    fputs(metric->modelled ? MODELLED "\n" : "\n", out);
    if (settings->histogram)
        print_bins(out, outcome, result);
}

void output_lines(FILE *out, const struct outcome *outcome)
{
    for (size_t point = 0; point < outcome->points.count; point++) {
        if (*outcome->variable)
            fprintf(out, "%s%s = %lu\n", point ? "\n" : "", outcome->variable, outcome->points.items[point]);
        for (size_t metric = 0; metric < outcome->metric_count; metric++)
            if (!is_left_out(outcome, metric))
                print_line(out, outcome, point, metric);
    }
}

static int column_width(const struct metric *metric)
{
    return (int)max_u64(strlen(metric->label) + (metric->modelled ? strlen(MODELLED) : 0),
                        metric->absent ? strlen(ABSENT) : 10);
}

void output_table(FILE *out, const struct outcome *outcome)
{
    VECTOR(size_t) columns = {0};
    fprintf(out, "%10s", outcome->variable);
    for (size_t i = 0; i < outcome->metric_count; i++) {
        const struct metric *metric = &outcome->metrics[i];
        const char *mark = metric->modelled ? MODELLED : "";
        if (is_left_out(outcome, i))
            continue;
        *vector_add(&columns) = i;
        fprintf(out, "  %*s%s", column_width(metric) - (int)strlen(mark), metric->label, mark);
    }
    for (size_t point = 0; point < outcome->points.count; point++) {
        fprintf(out, "\n%10lu", outcome->points.items[point]);
        for (const size_t *i = columns.items; i < columns.items + columns.count; i++)
            fprintf(out, "  %*s", column_width(&outcome->metrics[*i]),
                    outcome->metrics[*i].absent
                        ? ABSENT
                        : shown(outcome, outcome_result(outcome, point, *i)->value).chars);
    }
    fputc('\n', out);
    free(columns.items);
}

/* RFC 4180, and a quote ahead of what a spreadsheet would take for a formula. */
static void print_cell(FILE *out, const char *text)
{
    fputs(*text && strchr("=+-@", *text) ? "\"'" : "\"", out);
    for (; *text; text++)
        fprintf(out, *text == '"' ? "\"%c" : "%c", *text);
    fputc('"', out);
}

void output_csv(FILE *out, const struct outcome *outcome)
{
    bool sweeps = *outcome->variable;
    fprintf(out, "%s%sevent,value,minimum,median,maximum,modelled,processor,microcode,settings\n",
            outcome->variable, sweeps ? "," : "");
    for (size_t i = 0; i < outcome->points.count * outcome->metric_count; i++) {
        const struct metric *metric = &outcome->metrics[i % outcome->metric_count];
        const struct result *result = &outcome->results[i];
        if (sweeps)
            fprintf(out, "%lu,", outcome->points.items[i / outcome->metric_count]);
        print_cell(out, metric->label);
        if (metric->absent)
            fputs(",,,,", out);
        else
            fprintf(out, ",%.10g,%.10g,%.10g,%.10g", result->value, result->minimum, result->median,
                    result->maximum);
        fprintf(out, ",%s,", metric->modelled ? "true" : "false");
        print_cell(out, outcome->processor);
        fprintf(out, ",%s,", outcome->microcode);
        print_cell(out, outcome->conditions);
        fputc('\n', out);
    }
}

static void print_member(FILE *out, const char *key, const char *value)
{
    fprintf(out, "\"%s\": ", key);
    report_json_string(out, value);
    fputs(", ", out);
}

static void print_json_result(FILE *out, const struct outcome *outcome, const struct metric *metric,
                              const struct result *result)
{
    print_member(out, "event", metric->label);
    if (metric->absent) {
        print_member(out, "absent", metric->absent);
        fputs("\"value\": null", out);
        return;
    }
    fprintf(
        out, "\"value\": %.10g, \"minimum\": %.10g, \"median\": %.10g, \"maximum\": %.10g, \"modelled\": %s",
        result->value, result->minimum, result->median, result->maximum, metric->modelled ? "true" : "false");
    for (unsigned bin = 0; outcome->settings->histogram && bin < HISTOGRAM_BINS; bin++)
        fprintf(out, "%s%u%s", bin ? ", " : ", \"histogram\": [", result->bins[bin],
                bin + 1 == HISTOGRAM_BINS ? "]" : "");
}

void output_json(FILE *out, const struct outcome *outcome)
{
    fputc('{', out);
    print_member(out, "processor", outcome->processor);
    print_member(out, "microcode", outcome->microcode);
    print_member(out, "settings", outcome->conditions);
    if (*outcome->variable)
        print_member(out, "variable", outcome->variable);
    if (outcome->frequency_hz > 0)
        fprintf(out, "\"frequency_hz\": %.0f, ", outcome->frequency_hz);
    fprintf(out, "\"runs\": %lu, \"runs_redone\": %lu, \"results\": [", outcome->runs, outcome->redone);
    for (size_t i = 0; i < outcome->points.count * outcome->metric_count; i++) {
        fputs(i ? ",\n  {" : "\n  {", out);
        if (*outcome->variable)
            fprintf(out, "\"point\": %lu, ", outcome->points.items[i / outcome->metric_count]);
        print_json_result(out, outcome, &outcome->metrics[i % outcome->metric_count], &outcome->results[i]);
        fputc('}', out);
    }
    fputs("\n]}\n", out);
}
