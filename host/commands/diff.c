/* `diff`: what changed between two captures, and whether that fails a build. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "host/commands/commands.h"
#include "host/diff/changes.h"
#include "host/html/page.h"
#include "host/system/files.h"
#include "lib/base/bits.h"
#include "lib/report/parts.h"

#define DEFAULT_ROWS      10U
#define LEAST_GATED_SHARE 0.01 /* of its event, for an image or function to fail a percentage */

struct limit {
    double amount;
    bool is_time; /* nanoseconds, and not a fraction */
};

static bool parse_limit(const char *text, struct limit *limit)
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
            return true;
        }
    }
    complain("--fail-above takes a percentage or a time, such as 5%% or 100ms, not '%s'", text);
    return false;
}

static bool exceeds(const struct change *change, const struct profile *before, struct limit limit)
{
    const struct profile_event *event = &before->events[change->event];
    double growth = change->after - change->before;
    if (!change->is_real || limit.is_time)
        return change->is_real && event->record.flags & EVENT_CLOCK && growth > limit.amount;
    bool is_minor =
        change->kind >= CHANGE_IMAGE && change->after < LEAST_GATED_SHARE * (double)event->total.weight;
    return !is_minor && growth > limit.amount * change->before;
}

static void print_change(const struct change *change, bool is_time, bool fails)
{
    double scale = is_time ? 1e6 : 1;
    int decimals = is_time ? 3 : 0;
    char relative[16] = "new";
    if (change->before > 0 || change->after == 0)
        snprintf(relative, sizeof relative, "%+.2f%%",
                 change->before > 0 ? 100 * (change->after / change->before - 1) : 0);
    const char *verdict = !change->is_real ? "" : change->after > change->before ? "MORE" : "less";
    printf("%16.*f %16.*f %9s %14.*f  %s%-4s%s  %s%s\n", decimals, change->before / scale, decimals,
           change->after / scale, relative, decimals, change->noise / scale,
           colour(stdout, *verdict == 'M' ? COLOUR_HOT : COLOUR_COOL), verdict, colour(stdout, COLOUR_PLAIN),
           change->name, fails ? "  (over the limit)" : "");
}

/* Every real change is shown, and the largest of the rest. Returns how many are over the limit. */
static unsigned print_changes(const changes *list, const struct profile *before, const struct limit *limit,
                              size_t rows)
{
    static const char *const titles[CHANGE_KINDS] = {"count", "region's median", "image", "function"};
    unsigned real = 0, failures = 0;
    size_t shown = 0;

    for (const struct change *change = list->items; change < list->items + list->count; change++) {
        const struct event_record *event = &before->events[change->event].record;
        bool fails = limit && exceeds(change, before, *limit);
        if (change == list->items || change->kind != change[-1].kind || change->event != change[-1].event) {
            printf("\n%16s %16s %9s %14s  %4s  %s, in %s%s%s\n", "old", "new", "change", "noise up to", "",
                   titles[change->kind], event->name,
                   event->flags & EVENT_CLOCK
                       ? profile_fact(before, FACT_EMULATOR) ? " (emulated ms)" : " (ms)"
                       : "",
                   event->flags & EVENT_MODELLED ? " (modelled)" : "");
            shown = 0;
        }
        if (shown++ < rows || change->is_real)
            print_change(change, event->flags & EVENT_CLOCK, fails);
        real += change->is_real;
        failures += fails;
    }
    if (real)
        printf("\n %u of %zu differences are beyond the noise.\n", real, list->count);
    else
        puts("\n No difference is beyond the noise.");
    return failures;
}

static bool measures_time(const struct profile *profile)
{
    for (unsigned i = 0; i < profile->event_count; i++)
        if (profile->events[i].record.flags & EVENT_CLOCK)
            return true;
    return false;
}

enum status command_diff(const struct settings *settings)
{
    struct limit limit = {0};
    if ((settings->report.fail_above && !parse_limit(settings->report.fail_above, &limit)) ||
        (settings->report.html &&
         check_output(settings->report.html, (const char *const *)settings->operands) != STATUS_OK))
        return STATUS_BAD_INPUT;

    struct settings for_old = *settings;
    for_old.symbols = settings->report.old_symbols;
    const struct capture *before = capture_load(settings->operands[0], &for_old, false);
    const struct capture *after = before ? capture_load(settings->operands[1], settings, false) : NULL;
    if (!after || capture_judge(before) != STATUS_OK || capture_judge(after) != STATUS_OK)
        return STATUS_BAD_INPUT;
    char *obstacle = changes_obstacle(before->profile, after->profile);
    if (!obstacle && limit.is_time && !measures_time(before->profile))
        obstacle = format_string("the limit is a time, and neither has cpu-clock or a boot's wall time");
    if (obstacle) {
        complain("cannot compare %s with %s: %s", before->path, after->path, obstacle);
        free(obstacle);
        return STATUS_BAD_INPUT;
    }

    changes list = changes_find(before->profile, after->profile);
    unsigned failures = print_changes(&list, before->profile, settings->report.fail_above ? &limit : NULL,
                                      settings->rows ? settings->rows : DEFAULT_ROWS);
    changes_free(&list);
    enum status status = settings->report.html ? page_write(settings->report.html, after, before) : STATUS_OK;
    return failures ? fail(STATUS_FAILED, "%u changes are over the limit of %s", failures,
                           settings->report.fail_above)
                    : status;
}
