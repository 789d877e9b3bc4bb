/* A boot's timeline: its phases, its services and its longest waits. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/report/parts.h"

#define NS_PER_MS     1e6
#define MAX_STRAYS    2U /* samples elsewhere, as in a timer's handler, that do not end a stretch */
#define SHOWN_CALLERS 4U
#define LAST_SAMPLES  64U /* that show where a boot hung */

static const char *const kind_names[SPAN_KINDS] = {
    [SPAN_LOAD_IMAGE] = "LoadImage",
    [SPAN_START_IMAGE] = "StartImage",
    [SPAN_CONNECT_CONTROLLER] = "ConnectController",
    [SPAN_SUPPORTED] = "Supported",
    [SPAN_START] = "Start",
    [SPAN_STALL] = "Stall",
    [SPAN_FILE_READ] = "file read",
    [SPAN_BLOCK_READ] = "block read",
    [SPAN_REGION] = "region",
    [SPAN_FPDT] = "FPDT",
};

static double ms(uint64_t ns)
{
    return (double)ns / NS_PER_MS;
}

static uint64_t sampled_between(const struct profile *profile, uint64_t from, uint64_t to)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < profile->wall_samples.count; i++) {
        const struct sample_record *sample = &profile->wall_samples.items[i];
        uint64_t first = max_u64(sample->time_ns - sample->weight, from), last = min_u64(sample->time_ns, to);
        sum += last > first ? last - first : 0;
    }
    return sum;
}

static void print_phase(FILE *out, const struct profile *profile, const char *name, uint64_t from,
                        uint64_t to, uint64_t end)
{
    uint64_t unsampled = to - from - min_u64(sampled_between(profile, from, to), to - from);
    fprintf(out, "%7.2f%% ", percent(to - from, end));
    print_bar(out, to - from, end);
    fprintf(out, " %10.1f %10.1f %10.1f  %s\n", ms(from), ms(to - from), ms(unsampled), name);
}

static void print_phases(FILE *out, const struct profile *profile)
{
    const struct profile_event *wall = &profile->events[WALL_TIME_EVENT];
    const struct mark *marks = profile->marks.items, *last = &marks[profile->marks.count - 1];
    uint64_t named = 0;
    for (size_t i = 0; i < wall->by_frame.count; i++)
        if (wall->by_frame.items[i].samples && profile_image(profile, profile->frames.items[i].address))
            named += wall->by_frame.items[i].samples;

    fprintf(out, "\n Boot: %.1f ms from reset to %s; %.2f%% of it sampled\n", ms(last->time_ns), last->name,
            percent(sampled_between(profile, 0, last->time_ns), last->time_ns));
    fprintf(out, "   %s samples, %.2f%% of them in a known image\n", grouped(wall->total.samples).chars,
            percent(named, wall->total.samples));
    fprintf(out, "\n%8s %35s %10s %10s  from\n", "share", "at ms", "ms", "unsampled");
    if (marks->time_ns)
        print_phase(out, profile, "reset", 0, marks->time_ns, last->time_ns);
    for (const struct mark *mark = marks; mark < last; mark++)
        print_phase(out, profile, mark->name, mark->time_ns, mark[1].time_ns, last->time_ns);
}

static const struct image *image_of(const struct profile *profile, uint32_t frame)
{
    return frame ? profile_image(profile, profile->frames.items[frame].address) : NULL;
}

static void print_frame(FILE *out, const struct profile *profile, uint32_t frame)
{
    const uint64_t address = profile->frames.items[frame].address;
    const struct symbol *symbol = symbols_find(profile_symbols(profile), address);
    const struct image *image = image_of(profile, frame);
    if (image && (!symbol || strncmp(symbol->name, image->name, strlen(image->name)) != 0))
        fprintf(out, "%s!", image->name);
    fputs(place_name(symbol, address), out);
}

static void print_stack(FILE *out, const struct profile *profile, uint32_t frame, unsigned callers)
{
    print_frame(out, profile, frame);
    for (; callers && profile->frames.items[frame].caller; callers--) {
        fputs(link_text(profile->frames.items[frame].inferred), out);
        frame = profile->frames.items[frame].caller;
        print_frame(out, profile, frame);
    }
    fputc('\n', out);
}

static int by_duration(const void *left, const void *right)
{
    const struct span *a = left, *b = right;
    if (a->duration_ns != b->duration_ns)
        return a->duration_ns > b->duration_ns ? -1 : 1;
    return (a->began_ns > b->began_ns) - (a->began_ns < b->began_ns);
}

typedef VECTOR(struct span) spans;

static void keep_longest(spans *list, size_t rows)
{
    if (list->count)
        qsort(list->items, list->count, sizeof *list->items, by_duration);
    list->count = min_u64(list->count, rows);
}

const char *span_kind_name(enum span_kind kind)
{
    return kind_names[kind];
}

const char *span_subject(const struct profile *profile, const struct span *span)
{
    const struct image *provider = image_of(profile, span->subject);
    return *span->label ? span->label : provider ? provider->name : kind_names[span->kind];
}

static void print_service(FILE *out, const struct profile *profile, const struct span *span)
{
    const struct image *provider = image_of(profile, span->subject);
    fputs(kind_names[span->kind], out);
    if (*span->label)
        fprintf(out, " %s", span->label);
    else if (provider &&
             (span->kind == SPAN_SUPPORTED || span->kind == SPAN_START || span->kind >= SPAN_FILE_READ))
        fprintf(out, " of %s", provider->name);
    if (span->amount)
        fprintf(out, " (%s %s)", grouped(span->amount).chars, span->kind == SPAN_STALL ? "us" : "bytes");
}

static void print_spans(FILE *out, const struct profile *profile, bool totals, size_t rows)
{
    spans list = {0};
    for (size_t i = 0; i < profile->spans.count; i++)
        if ((profile->spans.items[i].calls != 0) == totals)
            *vector_add(&list) = profile->spans.items[i];
    keep_longest(&list, rows);
    if (list.count)
        fprintf(out, "\n%10s %10s  %s\n", "ms", totals ? "calls" : "at ms",
                totals ? "boot service, over the calls that returned" : "longest calls, and who made them");

    for (const struct span *span = list.items; span < list.items + list.count; span++) {
        fprintf(out, "%10.1f %10.*f  ", ms(span->duration_ns), !totals,
                totals ? (double)span->calls : ms(span->began_ns));
        print_service(out, profile, span);
        if (span->caller) {
            fputs(" < ", out);
            print_frame(out, profile, span->caller);
        }
        for (unsigned i = 0; i < span->count_count; i++)
            fprintf(out, "%s%s %s", i ? ", " : "  # ", grouped(span->counts[i]).chars,
                    profile->events[i + 1].record.name);
        fputc('\n', out);
    }
    free(list.items);
}

/*
 * Makes a span of the samples from `first` on that stay in one image, with the heaviest stack as its
 * `caller`. Returns the first sample after them. `by_caller` is scratch space, which is zero before and
 * after.
 */
static size_t take_stretch(const struct profile *profile, size_t first, struct span *stretch,
                           uint64_t *by_caller)
{
    const struct sample_record *samples = profile->wall_samples.items;
    const struct image *image = image_of(profile, samples[first].frame);
    size_t last = first;
    for (size_t i = first + 1; i < profile->wall_samples.count && i - last <= MAX_STRAYS + 1 &&
                               samples[i].time_ns >= samples[last].time_ns;
         i++)
        if (image_of(profile, samples[i].frame) == image)
            last = i;
    stretch->began_ns = samples[first].time_ns - samples[first].weight;
    stretch->duration_ns = samples[last].time_ns - stretch->began_ns;

    /* Summed by caller, as the address itself wanders. */
    uint64_t most = 0;
    for (size_t i = first; i <= last; i++) {
        uint64_t sum = by_caller[profile->frames.items[samples[i].frame].caller] += samples[i].weight;
        stretch->caller = sum >= most ? samples[i].frame : stretch->caller;
        most = max_u64(most, sum);
    }
    for (size_t i = first; i <= last; i++)
        by_caller[profile->frames.items[samples[i].frame].caller] = 0;
    return last + 1;
}

/* These show the waits that call no service, and those from before the driver. */
static void print_stretches(FILE *out, const struct profile *profile, size_t rows)
{
    spans list = {0};
    uint64_t *by_caller = allocate(profile->frames.count, sizeof *by_caller);
    for (size_t i = 0; i < profile->wall_samples.count;)
        i = take_stretch(profile, i, vector_add(&list), by_caller);
    free(by_caller);
    keep_longest(&list, rows);

    fprintf(out, "\n%10s %10s  longest stays in one image, and the heaviest stack\n", "ms", "at ms");
    for (const struct span *stretch = list.items; stretch < list.items + list.count; stretch++) {
        fprintf(out, "%10.1f %10.1f  ", ms(stretch->duration_ns), ms(stretch->began_ns));
        print_stack(out, profile, stretch->caller, SHOWN_CALLERS);
    }
    free(list.items);
}

/* The driver's last sample is of the failure itself. A hang has no such moment, so its commonest caller
 * decides. */
static uint32_t last_place(const struct profile *profile, const struct mark *end)
{
    const struct sample_record *samples = profile->wall_samples.items;
    const struct frame *frames = profile->frames.items;
    size_t last = 0, most = 0;
    for (size_t i = 0; i < profile->wall_samples.count; i++)
        last = samples[i].time_ns >= samples[last].time_ns ? i : last;

    uint32_t place = samples[last].frame;
    const size_t first = strcmp(end->name, MARK_TIME_LIMIT) == 0 ? last - min_u64(last, LAST_SAMPLES) : last;
    for (size_t i = first; i <= last; i++) {
        size_t alike = 0;
        for (size_t other = first; other <= last; other++)
            alike += frames[samples[other].frame].caller == frames[samples[i].frame].caller;
        place = alike >= most ? samples[i].frame : place;
        most = max_u64(most, alike);
    }
    while (frames[place].caller && image_of(profile, place) &&
           strcmp(image_of(profile, place)->name, DRIVER_IMAGE) == 0)
        place = frames[place].caller;
    return place;
}

static void print_ending(FILE *out, const struct profile *profile, const char *failure)
{
    const struct mark *end = &profile->marks.items[profile->marks.count - 1];
    if (strcmp(end->name, MARK_OUTSIDE_ONLY) == 0) {
        fprintf(out, "\n Ended early: %s\n", failure);
        return;
    }
    fprintf(out, "\n Ended early, at %.1f ms: %s\n", ms(end->time_ns), failure);
    if (profile->wall_samples.count && !profile->is_excerpt) {
        fputs("   stopped in ", out);
        print_stack(out, profile, last_place(profile, end), CAPTURE_MAX_DEPTH);
    }
    for (size_t i = profile->spans.count; i-- > 0;) {
        const struct span *span = &profile->spans.items[i];
        if (span->calls || span->began_ns + span->duration_ns + 2 * (uint64_t)SPAN_UNIT_NS < end->time_ns)
            continue;
        fputs("   in ", out);
        print_service(out, profile, span);
        fprintf(out, ", since %.1f ms\n", ms(span->began_ns));
    }
    if (*profile->console.lines[LAST_LINES - 1])
        fputs("   The console's last lines:\n", out);
    for (unsigned i = 0; i < LAST_LINES; i++)
        if (*profile->console.lines[i])
            fprintf(out, "     %s\n", profile->console.lines[i]);
}

void print_boot(FILE *out, const struct profile *profile, size_t rows)
{
    const char *failure = profile_fact(profile, FACT_FAILURE);
    if (failure && profile->marks.count)
        print_ending(out, profile, failure);
    /* With a command, the profile is of one UEFI program and not of the boot around it. */
    if (!profile_fact(profile, FACT_COMMAND) && profile->marks.count)
        print_phases(out, profile);
    print_stretches(out, profile, rows);
    print_spans(out, profile, false, rows);
    print_spans(out, profile, true, rows);
    fputs("\n   A caller after \"<?\" is inferred from the stack's contents.\n", out);
}
