/* A chart of each metric over a sweep. Points are evenly spaced: a doubling sweep has a log axis. */
#include <math.h>
#include <string.h>

#include "lab/bench/output.h"

#define PLOT_COLUMNS 64U
#define PLOT_ROWS    12U

#define SVG_WIDTH    760
#define SVG_HEADING  50
#define PANEL_HEIGHT 240
#define CHART_LEFT   80
#define CHART_WIDTH  650
#define CHART_TOP    30
#define CHART_HEIGHT 170
#define GRID_LINES   4U

struct chart {
    const struct outcome *outcome;
    size_t metric;
    double low, high;
};

static struct chart chart_of(const struct outcome *outcome, size_t metric)
{
    struct chart chart = {outcome, metric, 0, 0};
    for (size_t point = 0; point < outcome->points.count; point++) {
        chart.low = fmin(chart.low, outcome_result(outcome, point, metric)->value);
        chart.high = fmax(chart.high, outcome_result(outcome, point, metric)->value);
    }
    chart.high += chart.high == chart.low;
    return chart;
}

/* Both from 0 to 1. */
static double across(const struct chart *chart, size_t point)
{
    return (double)point / fmax((double)chart->outcome->points.count - 1, 1);
}

static double down(const struct chart *chart, size_t point)
{
    return (chart->high - outcome_result(chart->outcome, point, chart->metric)->value) /
           (chart->high - chart->low);
}

static void plot_metric(FILE *out, const struct chart *chart)
{
    const struct outcome *outcome = chart->outcome;
    const struct metric *metric = &outcome->metrics[chart->metric];
    char grid[PLOT_ROWS + 1][PLOT_COLUMNS + 1];
    memset(grid, ' ', sizeof grid);
    for (size_t point = 0; point < outcome->points.count; point++)
        grid[lround(down(chart, point) * PLOT_ROWS)][lround(across(chart, point) * PLOT_COLUMNS)] = '*';

    fprintf(out, "\n%s%s\n", metric->label, metric->modelled ? " (modelled)" : "");
    for (unsigned row = 0; row <= PLOT_ROWS; row++) {
        if (row % (PLOT_ROWS / GRID_LINES) == 0)
            fprintf(out, "%10.2f +", chart->high - (chart->high - chart->low) * row / PLOT_ROWS);
        else
            fprintf(out, "%12s", "|");
        fprintf(out, "%.*s\n", (int)sizeof grid[row], grid[row]);
    }
    fprintf(out, "%10s  %-*lu%20lu\n", outcome->variable, (int)PLOT_COLUMNS - 19, outcome->points.items[0],
            outcome->points.items[outcome->points.count - 1]);
}

void output_plot(FILE *out, const struct outcome *outcome)
{
    for (size_t metric = 0; metric < outcome->metric_count; metric++) {
        struct chart chart = chart_of(outcome, metric);
        if (!outcome->metrics[metric].absent)
            plot_metric(out, &chart);
    }
}

/* Bytes beyond ASCII might not be UTF-8, which would make the whole file invalid. */
static void print_markup_text(FILE *out, const char *text)
{
    for (; *text; text++)
        fprintf(out, strchr("<>&", *text) ? "&#%d;" : "%c", *text < ' ' ? '?' : *text);
}

static void draw_metric(FILE *out, const struct chart *chart, int top)
{
    const struct outcome *outcome = chart->outcome;
    const struct metric *metric = &outcome->metrics[chart->metric];
    size_t last = outcome->points.count - 1;

    fprintf(out, "<g transform='translate(%d %d)'>\n<text y='-12' font-weight='bold'>", CHART_LEFT,
            top + CHART_TOP);
    print_markup_text(out, metric->label);
    fprintf(out, "%s, by %s</text>\n", metric->modelled ? " (modelled)" : "", outcome->variable);
    for (unsigned line = 0; line <= GRID_LINES; line++) {
        double y = (double)CHART_HEIGHT * line / GRID_LINES;
        size_t point = last * line / GRID_LINES;
        fprintf(out, "<path d='M0 %gh%d' stroke='#ddd'/><text x='-8' y='%g' text-anchor='end'>%.2f</text>\n",
                y, CHART_WIDTH, y + 4, chart->high - (chart->high - chart->low) * line / GRID_LINES);
        fprintf(out, "<text x='%.1f' y='%d' text-anchor='middle'>%lu</text>\n",
                across(chart, point) * CHART_WIDTH, CHART_HEIGHT + 18, outcome->points.items[point]);
    }
    fputs("<polyline fill='none' stroke='#1f6fb2' stroke-width='2' points='", out);
    for (size_t point = 0; point <= last; point++)
        fprintf(out, "%.1f,%.1f ", across(chart, point) * CHART_WIDTH, down(chart, point) * CHART_HEIGHT);
    fputs("'/>\n</g>\n", out);
}

void output_svg(FILE *out, const struct outcome *outcome)
{
    int top = SVG_HEADING, height = SVG_HEADING;
    for (size_t metric = 0; metric < outcome->metric_count; metric++)
        height += outcome->metrics[metric].absent ? 0 : PANEL_HEIGHT;

    fprintf(out,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' "
            "font-size='12'>\n"
            "<rect width='100%%' height='100%%' fill='white'/>\n<text x='10' y='18'>",
            SVG_WIDTH, height);
    print_markup_text(out, outcome->processor);
    fprintf(out, ", microcode %s</text>\n<text x='10' y='36' font-size='10' fill='#555'>",
            outcome->microcode);
    print_markup_text(out, outcome->conditions);
    fputs("</text>\n", out);
    for (size_t metric = 0; metric < outcome->metric_count; metric++) {
        struct chart chart = chart_of(outcome, metric);
        if (outcome->metrics[metric].absent)
            continue;
        draw_metric(out, &chart, top);
        top += PANEL_HEIGHT;
    }
    fputs("</svg>\n", out);
}
