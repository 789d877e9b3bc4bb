/* A boot in order of time: its marks, its longer calls and stays, and what it printed. */
#include <stdlib.h>

#include "lib/report/boot_parts.h"

#define SHORTEST_CALL_NS 1000000U
#define SHORTEST_STAY_NS 20000000U

/* One of the pointers is set. */
struct moment {
    uint64_t time_ns;
    size_t order;
    const struct mark *mark;
    const struct span *span;
    const struct stay *stay;
    const struct note *note;
};

typedef VECTOR(struct moment) moments;

static void add(moments *list, struct moment moment)
{
    moment.order = list->count;
    *vector_add(list) = moment;
}

static int by_time(const void *left, const void *right)
{
    const struct moment *a = left, *b = right;
    return a->time_ns != b->time_ns ? (a->time_ns > b->time_ns) - (a->time_ns < b->time_ns)
                                    : (a->order > b->order) - (a->order < b->order);
}

const char *note_source_name(enum note_source source)
{
    static const char *const names[NOTE_SOURCES] = {"console", "DEBUG", "POST"};
    return names[source];
}

static void print_moment(FILE *out, const struct profile *profile, const struct moment *moment)
{
    fprintf(out, "%10.1f  ", ms(moment->time_ns));
    if (moment->mark) {
        fprintf(out, "%-8s %s\n", "mark", moment->mark->name);
    } else if (moment->note) {
        fprintf(out, "%-8s %s\n", note_source_name(moment->note->source), moment->note->text);
    } else if (moment->stay) {
        fprintf(out, "%-8s ", "stay");
        print_stay_cause(out, moment->stay);
    } else if (moment->span) {
        fprintf(out, "%-8s %.1f ms in ", "call", ms(moment->span->duration_ns));
        print_service(out, profile, moment->span);
        fputc('\n', out);
    }
}

void print_timeline(FILE *out, const struct profile *profile)
{
    const stays all = stays_find(profile);
    moments list = {0};
    for (const struct mark *mark = profile->marks.items; mark < profile->marks.items + profile->marks.count;
         mark++)
        add(&list, (struct moment){.time_ns = mark->time_ns, .mark = mark});
    for (const struct span *span = profile->spans.items; span < profile->spans.items + profile->spans.count;
         span++)
        if (!span->calls && span->duration_ns >= SHORTEST_CALL_NS)
            add(&list, (struct moment){.time_ns = span->began_ns, .span = span});
    for (const struct note *note = profile->notes.items; note < profile->notes.items + profile->notes.count;
         note++)
        add(&list, (struct moment){.time_ns = note->time_ns, .note = note});
    for (const struct stay *stay = all.items; stay < all.items + all.count; stay++)
        if (stay->duration_ns >= SHORTEST_STAY_NS)
            add(&list, (struct moment){.time_ns = stay->began_ns, .stay = stay});
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_time);
    fprintf(out, "\n%10s\n", "at ms");
    for (size_t i = 0; i < list.count; i++)
        print_moment(out, profile, &list.items[i]);
    free(list.items);
    free(all.items);
}
