/* A benchmark's results as nanoBench's lines, a table, CSV, JSON or a plot. */
#pragma once

#include "lab/bench/plan.h"
#include "lab/bench/statistics.h"

struct outcome {
    const struct bench_settings *settings;
    const struct metric *metrics;
    size_t metric_count;
    VECTOR(uint64_t) points;
    struct result *results; /* by point, and then by metric */
    char variable[32];      /* empty if there is no sweep */

    /* The conditions of the measurement. */
    char processor[96], microcode[24], conditions[512];
    double frequency_hz;
    uint64_t runs, redone;
};

static inline const struct result *outcome_result(const struct outcome *outcome, size_t point, size_t metric)
{
    return &outcome->results[point * outcome->metric_count + metric];
}

void output_lines(FILE *out, const struct outcome *outcome);
void output_table(FILE *out, const struct outcome *outcome);
void output_csv(FILE *out, const struct outcome *outcome);
void output_json(FILE *out, const struct outcome *outcome);

/* In lab/bench/plot.c. */
void output_plot(FILE *out, const struct outcome *outcome);
void output_svg(FILE *out, const struct outcome *outcome);
