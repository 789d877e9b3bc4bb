/* What the files of lib/report share. */
#pragma once

#include "lib/report/report.h"

struct number_text {
    char chars[28];
};

/* 1,234,567 */
struct number_text grouped(uint64_t value);

double percent(uint64_t part, uint64_t whole);

/* A bar of fixed width, filled in the proportion of `part` to `largest`. */
void print_bar(FILE *out, uint64_t part, uint64_t largest);

/* A share, a bar and a count: the start of a histogram's row. */
void print_share(FILE *out, struct cost cost, uint64_t largest, struct cost total);

/* Says what is left when only `shown` of `count` rows were printed. */
void print_rest(FILE *out, size_t shown, size_t count, uint64_t weight_left, struct cost total);

/* The function's name, else the address. */
void print_place(FILE *out, const struct symbol *symbol, uint64_t address);

void print_histogram(FILE *out, const struct profile *profile, const struct profile_event *event,
                     const struct report_options *options);
void print_stacks(FILE *out, const struct profile *profile, const struct profile_event *event, size_t rows);
void print_regions(FILE *out, const struct profile *profile);
void print_boot(FILE *out, const struct profile *profile, size_t rows);

/* What stands between a function and its caller. */
static inline const char *link_text(bool inferred)
{
    return inferred ? " <? " : " < ";
}
