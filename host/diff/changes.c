#include "host/diff/changes.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "lib/profile/chains.h"

#define FALSE_ALARMS 0.01       /* the chance that any row of one comparison is a false positive */
#define NMI_SHARE    0.01       /* how much a sampled or scaled count varies with the random seed alone */
#define MEDIAN_STEP  (1.0 / 16) /* the relative width of a histogram's bucket */

static const struct profile_event *event_named(const struct profile *profile, const char *name)
{
    for (unsigned i = 0; i < profile->event_count; i++)
        if (strcmp(profile->events[i].record.name, name) == 0)
            return &profile->events[i];
    return NULL;
}

static char *kind_of(const struct profile *profile)
{
    const char *hypervisor = profile_fact(profile, "hypervisor"),
               *processor = profile_fact(profile, "processor");
    return format_string(
        "%s %s%s%.*s",
        profile_is_boot(profile) && !profile_fact(profile, FACT_COMMAND) ? "a boot" : "a program",
        profile_fact(profile, FACT_EMULATOR) ? "under emulation"
        : hypervisor                         ? "in a guest"
                                             : "on bare metal",
        processor ? " on " : "", processor ? (int)strcspn(processor, ",") : 0, processor ? processor : "");
}

static bool has_same_events(const struct profile *one, const struct profile *other)
{
    const uint64_t meaning = EVENT_UNSUPPORTED | EVENT_MODELLED | EVENT_SAMPLED;
    for (const struct profile_event *event = one->events; event < one->events + one->event_count; event++) {
        const struct profile_event *same = event_named(other, event->record.name);
        if (!same || (same->record.flags ^ event->record.flags) & meaning ||
            !same->record.running_ns != !event->record.running_ns)
            return false;
    }
    return true;
}

bool changes_comparable(const struct profile *before, const struct profile *after, struct text *error)
{
    if (before->status || after->status)
        return text_fail(error, "the %s one is of a run that failed", before->status ? "old" : "new");
    char *old_kind = kind_of(before), *new_kind = kind_of(after);
    bool same_kind = strcmp(old_kind, new_kind) == 0 ||
                     text_fail(error, "one is of %s, and the other of %s", old_kind, new_kind);
    free(old_kind);
    free(new_kind);
    if (!same_kind)
        return false;
    return (before->event_count && has_same_events(before, after) && has_same_events(after, before)) ||
           text_fail(error, "they did not count and sample the same events");
}

/* Each capture adds its own rows. merge() then joins the rows that have the same name. */
static void add_side(changes *list, enum change_kind kind, unsigned event, bool is_after, char *name,
                     double value, double variance, double resolution)
{
    *vector_add(list) = (struct change){.kind = kind,
                                        .event = event,
                                        .name = name,
                                        .before = is_after ? 0 : value,
                                        .after = is_after ? value : 0,
                                        .variance = variance,
                                        .resolution = resolution};
}

static void add_sampled(changes *list, enum change_kind kind, unsigned event, bool is_after, char *name,
                        struct cost cost)
{
    /* The variance of a Poisson count. Evenly spaced samples vary less, so this is conservative. */
    double weight = (double)cost.weight;
    add_side(list, kind, event, is_after, name, weight, weight * weight / (double)cost.samples, 0);
}

static void add_profile(changes *list, const struct profile *profile, const struct profile_event *event,
                        unsigned index, bool is_after)
{
    struct chains chains = chains_gather(profile, event);
    struct function_cost *sums = chains_sum_functions(&chains);
    for (size_t i = 1; i < chains.all.count; i++) {
        const struct chain *chain = &chains.all.items[i];
        const struct image *image = profile_image(profile, chain->address);
        if (!sums[i].self.samples)
            continue;
        /* An address would not match across builds, so code with no name is compared only by its image. */
        const char *image_name = image ? image->name : "[unknown]";
        bool is_guess = !chain->symbol || strstr(chain->symbol->name, "+0x");
        if (!is_guess)
            add_sampled(list, CHANGE_FUNCTION, index, is_after, format_string("%s", chain->symbol->name),
                        sums[i].self);
        /* A program is named after its source file, which may differ. */
        bool is_program = image && image == profile->images.items && !profile_is_boot(profile);
        add_sampled(list, CHANGE_IMAGE, index, is_after,
                    format_string("%s", is_program ? "the program" : image_name), sums[i].self);
    }
    free(sums);
    chains_free(&chains);
}

static void add_capture(changes *list, const struct profile *profile, const struct profile *before,
                        bool is_after)
{
    for (unsigned i = 0; i < before->event_count; i++) {
        const struct profile_event *event = event_named(profile, before->events[i].record.name);
        const struct event_record *record = &event->record;
        double count = (double)record->estimate, error = count * (double)record->error_ppm / 1e6;
        bool is_estimate = (record->flags & EVENT_SAMPLED && !(record->flags & EVENT_CLOCK)) ||
                           record->running_ns < record->enabled_ns;
        if (!record->running_ns)
            continue;
        add_side(list, CHANGE_COUNT, i, is_after, format_string("%s", record->name), count, error * error,
                 is_estimate ? count * NMI_SHARE / 2 : 0);
        add_profile(list, profile, event, i, is_after);

        for (const struct region_row *row = profile->regions.items;
             row < profile->regions.items + profile->regions.count; row++) {
            if (&profile->events[row->event] != event || !row->count)
                continue;
            /*
             * In a normal distribution, p99 is 2.33 standard deviations above the median, and the standard
             * error of the median is 1.25 times that of the mean.
             */
            double median = (double)row->median, deviation = 1.25 * ((double)row->p99 - median) / 2.33;
            add_side(list, CHANGE_REGION, i, is_after, format_string("%s", row->name), median,
                     deviation * deviation / (double)row->count,
                     row->minimum == row->maximum ? 0 : median * MEDIAN_STEP / 2);
        }
    }
}

static int by_subject(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    return a->kind != b->kind     ? (int)a->kind - (int)b->kind
           : a->event != b->event ? (int)a->event - (int)b->event
                                  : strcmp(a->name, b->name);
}

static int by_size(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    double first = fabs(a->after - a->before), second = fabs(b->after - b->before);
    return a->kind != b->kind || a->event != b->event || first == second ? by_subject(a, b)
           : first > second                                              ? -1
                                                                         : 1;
}

static void merge(changes *list)
{
    size_t kept = 0;
    qsort(list->items, list->count, sizeof *list->items, by_subject);
    for (struct change *change = list->items; change < list->items + list->count; change++) {
        struct change *sum = kept ? &list->items[kept - 1] : NULL;
        if (!sum || by_subject(sum, change) != 0) {
            list->items[kept++] = *change;
            continue;
        }
        sum->before += change->before;
        sum->after += change->after;
        sum->variance += change->variance;
        sum->resolution += change->resolution;
        free(change->name);
    }
    list->count = kept;
}

changes changes_find(const struct profile *before, const struct profile *after)
{
    changes list = {0};
    add_capture(&list, before, before, false);
    add_capture(&list, after, before, true);
    if (!list.count)
        return list;
    merge(&list);

    /* Bonferroni's correction for the number of rows. A normal tail beyond z is under exp(-z * z / 2). */
    double deviations = sqrt(2 * log((double)list.count / FALSE_ALARMS));
    for (struct change *change = list.items; change < list.items + list.count; change++) {
        change->noise = change->resolution + deviations * sqrt(change->variance);
        change->is_significant = fabs(change->after - change->before) > change->noise;
    }
    qsort(list.items, list.count, sizeof *list.items, by_size);
    return list;
}

void changes_free(changes *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->items[i].name);
    free(list->items);
}
