/* `diff`: what changed between two captures, and whether that fails a build. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host/commands/commands.h"
#include "host/diff/changes.h"
#include "host/html/page.h"
#include "host/symbols/distinct.h"
#include "host/system/files.h"
#include "host/system/outputs.h"
#include "lib/base/bits.h"
#include "lib/report/parts.h"

#define DEFAULT_ROWS      10U
#define REMEDY            "take more samples or runs, or raise the limit"
#define LEAST_GATED_SHARE 0.01 /* a smaller image or function never fails a percentage limit */

struct limit {
    double amount;
    bool is_time; /* `amount` is in nanoseconds, and not a fraction */
};

static enum status parse_limit(const char *text, struct limit *limit)
{
    static const struct {
        const char *name;
        double factor;
    } units[] = {{"%", 0.01}, {"s", 1e9}, {"ms", 1e6}, {"us", 1e3}, {"ns", 1}};
    char *end;
    double number = strtod(text, &end);
    for (size_t i = 0; end != text && number >= 0 && isfinite(number) && i < LENGTH(units); i++) {
        if (strcasecmp(end + strspn(end, " "), units[i].name) == 0) {
            *limit = (struct limit){number * units[i].factor, i > 0};
            return STATUS_OK;
        }
    }
    return fail(STATUS_BAD_INPUT, "--fail-above takes a percentage or a time, such as 5%% or 100ms, not '%s'",
                text);
}

enum verdict {
    WITHIN,
    TOO_NOISY, /* growth just over the limit would not have been seen, but there is no sign of any */
    SUSPECT,   /* it seems to be over the limit, though not beyond the noise */
    OVER,
    VERDICTS,
};

static enum verdict judge(const struct change *change, const struct profile *before, struct limit limit)
{
    const struct profile_event *event = &before->events[change->event];
    const double growth = change->after - change->before,
                 least = LEAST_GATED_SHARE * (double)event->total.weight;
    const double allowed = limit.is_time ? limit.amount : limit.amount * change->before;
    const bool is_part = change->kind >= CHANGE_PHASE;
    if (limit.is_time ? !(event->record.flags & EVENT_CLOCK) : is_part && change->after < least)
        return WITHIN;
    if (growth > allowed && change->is_significant)
        return OVER;
    if (growth > allowed && growth > change->noise / 2 && (!is_part || growth >= least))
        return SUSPECT;
    return change->noise > allowed && growth + change->noise > allowed ? TOO_NOISY : WITHIN;
}

static void print_change(const struct change *change, bool is_time, enum verdict judged)
{
    static const char *const notes[VERDICTS] = {"", "  (too noisy for the limit)",
                                                "  (may be over the limit)", "  (over the limit)"};
    double unit = is_time ? 1e6 : 1;
    const double step = is_time ? 1e3 : 1; /* of the last digit; noise is rounded up to it */
    int decimals = is_time ? 3 : 0;
    char relative[16] = "new";
    if (change->before > 0 || change->after == 0)
        snprintf(relative, sizeof relative, "%+.2f%%",
                 change->before > 0 ? 100 * (change->after / change->before - 1) : 0);
    const char *verdict = !change->is_significant ? "" : change->after > change->before ? "MORE" : "less";
    printf("%16.*f %16.*f %9s %14.*f  %s%-4s%s  %s%s\n", decimals, change->before / unit, decimals,
           change->after / unit, relative, decimals, ceil(change->noise / step) * step / unit,
           colour(stdout, *verdict == 'M' ? COLOUR_HOT : COLOUR_COOL), verdict, colour(stdout, COLOUR_PLAIN),
           change->name, notes[judged]);
}

/* Prints every significant change, and the largest of the rest. Counts the verdicts. */
static void print_changes(const changes *list, const struct profile *before, const struct limit *limit,
                          size_t rows, unsigned verdicts[VERDICTS])
{
    static const char *const titles[CHANGE_KINDS] = {
        "count", "region's median", "phase", "module", "delay, by who asked", "call", "image", "function"};
    unsigned significant = 0;
    size_t shown = 0;

    for (const struct change *change = list->items; change < list->items + list->count; change++) {
        const struct event_record *event = &before->events[change->event].record;
        const enum verdict verdict = limit ? judge(change, before, *limit) : WITHIN;
        if (change == list->items || change->kind != change[-1].kind || change->event != change[-1].event) {
            printf("\n%16s %16s %9s %14s  %4s  %s, in %s%s%s\n", "old", "new", "change", "noise up to", "",
                   titles[change->kind], event->name,
                   event->flags & EVENT_CLOCK
                       ? profile_fact(before, FACT_EMULATOR) ? " (emulated ms)" : " (ms)"
                       : "",
                   event->flags & EVENT_MODELLED ? " (modelled)" : "");
            shown = 0;
        }
        if (shown++ < rows || change->is_significant || verdict == SUSPECT)
            print_change(change, event->flags & EVENT_CLOCK, verdict);
        significant += change->is_significant;
        verdicts[verdict]++;
    }
    if (significant)
        printf("\n %u of %zu differences are beyond the noise.\n", significant, list->count);
    else
        puts("\n No difference is beyond the noise.");
}

static bool measures_time(const struct profile *profile)
{
    for (unsigned i = 0; i < profile->event_count; i++)
        if (profile->events[i].record.flags & EVENT_CLOCK)
            return true;
    return false;
}

static enum status check_comparable(const struct capture *before, const struct capture *after,
                                    struct limit limit)
{
    char message[1024];
    struct text error = text_over(message, sizeof message);
    if (capture_check_complete(before) != STATUS_OK || capture_check_complete(after) != STATUS_OK)
        return STATUS_BAD_INPUT;
    bool comparable = changes_comparable(before->profile, after->profile, &error);
    if (comparable && limit.is_time && !measures_time(before->profile))
        comparable =
            text_fail(&error, "the limit is a time, and neither has cpu-clock or a boot's wall time");
    return comparable
               ? STATUS_OK
               : fail(STATUS_BAD_INPUT, "cannot compare %s with %s: %s", before->path, after->path, message);
}

static void mention_empty_profiles(const struct capture *capture)
{
    const struct profile *profile = capture->profile;
    for (const struct profile_event *event = profile->events; event < profile->events + profile->event_count;
         event++)
        if (profile_event_is_sampled(event) && !event->total.samples && event->record.value)
            remark("could not tell for any function, as %s has no samples of %s", capture->path,
                   event->record.name);
}

static enum status conclude(const unsigned verdicts[VERDICTS], const char *limit)
{
    if (verdicts[OVER])
        return fail(STATUS_FAILED, "%u change%s over the limit of %s", verdicts[OVER],
                    verdicts[OVER] == 1 ? " is" : "s are", limit);
    if (verdicts[SUSPECT])
        return fail(
            STATUS_FAILED,
            "could not tell: %u change%s to be over the limit of %s, but the noise is above it\n" REMEDY,
            verdicts[SUSPECT], verdicts[SUSPECT] == 1 ? " seems" : "s seem", limit);
    if (verdicts[TOO_NOISY])
        remark("could not tell for %u row%s, whose noise is above the limit of %s. None has grown by half "
               "its noise\n" REMEDY,
               verdicts[TOO_NOISY], verdicts[TOO_NOISY] == 1 ? "" : "s", limit);
    return STATUS_OK;
}

typedef VECTOR(struct profile *) profile_list;

/* The last run of a log says which of a series it is, and the earlier ones come just before it. */
static enum status load_series(profile_list *runs, const struct capture *last,
                               const struct settings *settings)
{
    const char *repeat = profile_fact(last->profile, FACT_REPEAT);
    const uint64_t count = repeat ? min_u64(strtoull(repeat, NULL, 10), last->runs) : 1;
    struct settings for_run = *settings;
    *vector_add(runs) = last->profile;
    for (uint64_t age = 1; age < count; age++) {
        const struct capture *earlier;
        for_run.report.run = last->runs - age;
        if (capture_load(&earlier, last->path, &for_run, false) != STATUS_OK ||
            check_comparable(earlier, last, (struct limit){0}) != STATUS_OK) {
            free(runs->items);
            *runs = (profile_list){0};
            return STATUS_BAD_INPUT;
        }
        *vector_add(runs) = earlier->profile;
    }
    return STATUS_OK;
}

enum status command_diff(const struct settings *settings)
{
    struct limit limit = {0};
    if ((settings->report.fail_above && parse_limit(settings->report.fail_above, &limit) != STATUS_OK) ||
        (settings->report.html &&
         (check_output(settings->report.html, (const char *const *)settings->operands) != STATUS_OK ||
          check_output(settings->report.html, settings->symbols.items) != STATUS_OK ||
          check_output(settings->report.html, settings->report.old_symbols.items) != STATUS_OK)))
        return STATUS_BAD_INPUT;

    struct settings for_old = *settings;
    for_old.symbols = settings->report.old_symbols;
    const struct capture *before, *after;
    if (capture_load(&before, settings->operands[0], &for_old, false) != STATUS_OK ||
        capture_load(&after, settings->operands[1], settings, false) != STATUS_OK ||
        check_comparable(before, after, limit) != STATUS_OK)
        return STATUS_BAD_INPUT;

    profile_list old_runs = {0}, new_runs = {0};
    if (load_series(&old_runs, before, &for_old) != STATUS_OK ||
        load_series(&new_runs, after, settings) != STATUS_OK) {
        free(old_runs.items);
        return STATUS_BAD_INPUT;
    }
    mention_empty_profiles(before);
    mention_empty_profiles(after);
    for (size_t i = 0; i < max_u64(old_runs.count, new_runs.count); i++)
        distinct_across(old_runs.items[i % old_runs.count], new_runs.items[i % new_runs.count]);
    if (old_runs.count + new_runs.count > 2)
        printf("\n The means of %zu old and %zu new boots.\n", old_runs.count, new_runs.count);
    changes list =
        changes_find((struct run_set){(const struct profile *const *)old_runs.items, old_runs.count},
                     (struct run_set){(const struct profile *const *)new_runs.items, new_runs.count});
    free(old_runs.items);
    free(new_runs.items);
    unsigned verdicts[VERDICTS] = {0};
    print_changes(&list, before->profile, settings->report.fail_above ? &limit : NULL,
                  settings->rows ? settings->rows : DEFAULT_ROWS, verdicts);
    changes_free(&list);
    enum status status = settings->report.html ? page_write(settings->report.html, after, before) : STATUS_OK;
    return settings->report.fail_above && conclude(verdicts, settings->report.fail_above) != STATUS_OK
               ? STATUS_FAILED
               : status;
}
