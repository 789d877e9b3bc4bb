/* Where a boot that failed was at its end. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/report/boot_parts.h"

#define LAST_SAMPLES     64U /* that show where a boot hung */
#define SHORTEST_STAY_NS 100000000U

static bool is_hang(const struct mark *end)
{
    return strcmp(end->name, MARK_TIME_LIMIT) == 0 || strcmp(end->name, MARK_INTERRUPTED) == 0 ||
           strcmp(end->name, MARK_WATCHDOG) == 0;
}

/* The last sample is of the failure itself. A hang has no such moment, so its heaviest caller decides, if the
 * samples went on. */
static uint32_t last_place(const struct profile *profile, const struct mark *end)
{
    const struct sample_record *samples = profile->wall_samples.items;
    const struct frame *frames = profile->frames.items;
    size_t last = 0;
    uint64_t most = 0;
    for (size_t i = 0; i < profile->wall_samples.count; i++)
        last = samples[i].time_ns >= samples[last].time_ns ? i : last;

    uint32_t place = samples[last].frame;
    const bool follows_gap = last && samples[last].time_ns - samples[last].weight > samples[last - 1].time_ns;
    const size_t first = is_hang(end) && !follows_gap ? last - min_u64(last, LAST_SAMPLES) : last;
    for (size_t i = first; i <= last; i++) {
        uint64_t alike = 0;
        for (size_t other = first; other <= last; other++)
            if (frames[samples[other].frame].caller == frames[samples[i].frame].caller)
                alike += samples[other].weight;
        place = alike >= most ? samples[i].frame : place;
        most = max_u64(most, alike);
    }
    while (frames[place].caller && image_of(profile, place) &&
           strcmp(image_of(profile, place)->name, DRIVER_IMAGE) == 0)
        place = frames[place].caller;
    return place;
}

static void print_last_stay(FILE *out, const struct profile *profile, const struct mark *end)
{
    const stays list = stays_find(profile);
    const struct stay *last = NULL;
    for (const struct stay *stay = list.items; stay < list.items + list.count; stay++)
        if (stay->duration_ns >= SHORTEST_STAY_NS &&
            stay->began_ns + stay->duration_ns + SHORTEST_STAY_NS >= end->time_ns)
            last = stay;
    if (last && last->cause->kind != CAUSE_UNKNOWN) {
        fputs("   after ", out);
        print_stay_cause(out, last);
    }
    free(list.items);
}

/* edk2's handler prints a screenful of registers after this line. */
static const struct note *end_of_notes(const struct profile *profile, bool is_exception)
{
    const struct note *end = profile->notes.items + profile->notes.count;
    for (const struct note *note = end; is_exception && note > profile->notes.items; note--)
        if (strstr(note[-1].text, "Exception Type"))
            return note;
    return end;
}

static void print_last_lines(FILE *out, const struct profile *profile, bool is_exception)
{
    const struct note *notes = profile->notes.items, *end = end_of_notes(profile, is_exception), *first = end,
                      *post = NULL;
    for (unsigned count = 0; first > notes && count < LAST_LINES;)
        count += (--first)->source != NOTE_POST;
    for (const struct note *note = notes; note < end; note++)
        post = note->source == NOTE_POST ? note : post;
    if (post)
        fprintf(out, "   The last POST code: %s, at %.1f ms\n", post->text, ms(post->time_ns));

    /* With no host, the log has also what was written straight to the UART. */
    const char *heading = "   The console's last lines:\n";
    const bool uses_log = !profile_fact(profile, FACT_OUTSIDE) && !(is_exception && profile->notes.count);
    for (unsigned i = 0; uses_log && i < LAST_LINES; i++) {
        if (*profile->console.lines[i]) {
            fprintf(out, "%s     %s\n", heading, profile->console.lines[i]);
            heading = "";
        }
    }
    for (const struct note *note = *heading ? first : end; note < end; note++) {
        if (note->source != NOTE_POST) {
            fprintf(out, "%s     %s\n", heading, note->text);
            heading = "";
        }
    }
}

void print_ending(FILE *out, const struct profile *profile, const char *failure)
{
    const struct mark *end = &profile->marks.items[profile->marks.count - 1];
    if (strcmp(end->name, MARK_OUTSIDE_ONLY) == 0) {
        fprintf(out, "\n" ENDING_HEADING ": %s\n", failure);
        print_last_lines(out, profile, false);
        return;
    }
    fprintf(out, "\n" ENDING_HEADING ", at %.1f ms: %s\n", ms(end->time_ns), failure);
    if (profile->wall_samples.count && !profile->is_excerpt) {
        fputs("   stopped in ", out);
        print_stack(out, profile, last_place(profile, end), CAPTURE_MAX_DEPTH);
        if (is_hang(end))
            print_last_stay(out, profile, end);
    }
    for (size_t i = profile->spans.count; i-- > 0;) {
        const struct span *span = &profile->spans.items[i];
        if (!span_is_open_at(span, end->time_ns))
            continue;
        fputs("   in ", out);
        print_service(out, profile, span);
        fprintf(out, ", since %.1f ms\n", ms(span->began_ns));
    }
    print_last_lines(out, profile, strcmp(end->name, MARK_EXCEPTION) == 0);
}
