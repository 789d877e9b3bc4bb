#include "lib/profile/blame.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"

static bool serves(const struct image *image)
{
    return image && (image->role == ROLE_CORE || image->role == ROLE_PROVIDER);
}

static bool is_entry_point(const struct profile *profile, const struct image *image, uint32_t frame)
{
    const struct symbol *function =
        symbols_find(profile_symbols(profile), profile->frames.items[frame].address);
    return image && image->entry && function && function->address == image->base + image->entry;
}

/* Whether a frame in `image` takes over from `asker`, who was charged for its caller. */
static bool takes_charge(const struct image *image, const struct image *caller, const struct image *asker)
{
    if (!asker || asker == image || image->role == ROLE_LOADER)
        return true;
    if (image->role == ROLE_PROVIDER)
        return false;
    return serves(asker) || (image->role == ROLE_DRIVER && serves(caller));
}

static bool knows_roles(const struct profile *profile)
{
    for (size_t i = 0; i < profile->images.count; i++)
        if (profile->images.items[i].role != ROLE_DRIVER)
            return true;
    return false;
}

struct askers askers_find(const struct profile *profile)
{
    const struct askers askers = {allocate(profile->frames.count + 1, sizeof(const struct image *)),
                                  allocate(profile->frames.count + 1, sizeof *askers.frame)};
    const bool has_roles = knows_roles(profile);
    for (uint32_t i = 1; i < profile->frames.count; i++) {
        const uint32_t caller = profile->frames.items[i].caller, asker = askers.frame[caller];
        const struct image *image = askers.image[i] =
            profile_image(profile, profile->frames.items[i].address);
        const bool begins_phase = image && image->role == ROLE_CORE && is_entry_point(profile, image, i);
        askers.frame[i] = image && (!has_roles || begins_phase ||
                                    takes_charge(image, askers.image[caller], askers.image[asker]))
                              ? i
                              : asker;
    }
    return askers;
}

void askers_free(struct askers *askers)
{
    free((void *)askers->image);
    free(askers->frame);
}

const char *askers_module(const struct askers *askers, uint32_t frame)
{
    const struct image *image = askers->image[askers->frame[frame]];
    return image ? image->name : "[unknown]";
}

const struct profile_event *boot_processor_time(const struct profile *profile)
{
    const struct profile_event *part = profile_core_event(profile, 0, WALL_TIME_EVENT);
    return part ? part : &profile->events[WALL_TIME_EVENT];
}

const char *span_module(const struct profile *profile, const struct span *span)
{
    const bool is_drivers = span->kind == SPAN_SUPPORTED || span->kind == SPAN_START;
    if (is_drivers && span->subject) {
        const struct image *image = profile_image(profile, profile->frames.items[span->subject].address);
        return image ? image->name : NULL;
    }
    return (is_drivers || span->kind <= SPAN_START_IMAGE) && *span->label ? span->label : NULL;
}

const char *span_device(const struct span *span)
{
    return span->kind == SPAN_START && span->subject ? span->label : "";
}

static struct blame *row_of(blames *list, const char *module)
{
    for (size_t i = list->count; i--;)
        if (strcmp(list->items[i].module, module) == 0)
            return &list->items[i];
    struct blame *row = vector_add(list);
    row->module = module;
    return row;
}

/* A driver's total holds its calls that returned, short ones too, so those are not added again. */
static void add_spans(blames *list, const struct profile *profile)
{
    const uint64_t end_ns = profile->marks.count ? profile->marks.items[profile->marks.count - 1].time_ns : 0;
    for (const struct span *span = profile->spans.items; span < profile->spans.items + profile->spans.count;
         span++) {
        const char *module = span_module(profile, span);
        const bool is_in_total =
            span->kind >= SPAN_SUPPORTED && span->subject && !span->calls && !span_is_open_at(span, end_ns);
        if (module && !is_in_total)
            row_of(list, module)->by_call[span->kind] += span->duration_ns;
    }
}

/*
 * An entry point may jump on to another function. So a core's call that is seen to reach one entry point is
 * taken to reach no other kind of function.
 */
static void add_sampled_entries(blames *list, const struct profile *profile, const struct askers *askers)
{
    const struct frame *frames = profile->frames.items;
    const struct profile_event *time = boot_processor_time(profile);
    uint64_t *totals = allocate(profile->frames.count + 1, sizeof *totals);
    VECTOR(uint64_t) sites = {0};
    for (uint32_t i = 1; i < profile->frames.count; i++) {
        const uint64_t site = frames[frames[i].caller].address;
        if (serves(askers->image[frames[i].caller]) && is_entry_point(profile, askers->image[i], i) &&
            (!sites.count || sites.items[sites.count - 1] != site))
            *vector_add(&sites) = site;
    }
    for (size_t i = time->by_frame.count; i-- > 1;) {
        totals[frames[i].caller] += totals[i] += time->by_frame.items[i].weight;
        bool is_entry = false;
        for (size_t site = 0; askers->image[i] && !is_entry && site < sites.count; site++)
            is_entry = frames[frames[i].caller].address == sites.items[site];
        if (is_entry)
            row_of(list, askers->image[i]->name)->sampled_entry_ns += totals[i];
    }
    free(sites.items);
    free(totals);
}

static int by_time(const void *left, const void *right)
{
    const struct blame *a = left, *b = right;
    return a->ns != b->ns ? (a->ns < b->ns) - (a->ns > b->ns) : strcmp(a->module, b->module);
}

blames blame_modules(const struct profile *profile)
{
    const struct profile_event *time = boot_processor_time(profile);
    struct askers askers = askers_find(profile);
    blames list = {0};
    for (uint32_t frame = 1; frame < time->by_frame.count; frame++) {
        if (!time->by_frame.items[frame].samples)
            continue;
        struct blame *row = row_of(&list, askers_module(&askers, frame));
        row->ns += time->by_frame.items[frame].weight;
        row->by_cause[profile_cause(profile, frame)->kind] += time->by_frame.items[frame].weight;
    }
    add_spans(&list, profile);
    add_sampled_entries(&list, profile, &askers);
    askers_free(&askers);
    if (list.count)
        qsort(list.items, list.count, sizeof *list.items, by_time);
    return list;
}

bool mark_begins_phase(const struct profile *profile, const struct mark *mark)
{
    const struct mark *marks = profile->marks.items;
    const struct mark *first = marks;
    if (mark->kind != MARK_CAPTURED)
        return mark->kind == MARK_ADDED_PHASE;
    while (first->kind != MARK_CAPTURED)
        first++;
    if (mark == first || is_phase_name(mark->name))
        return true;
    for (size_t i = 0; i < profile->marks.count; i++)
        if (strcmp(marks[i].name, MARK_BDS) == 0)
            return false;
    return true;
}

uint64_t phase_end(const struct profile *profile, const struct mark *mark)
{
    const struct mark *last = &profile->marks.items[profile->marks.count - 1];
    while (mark < last && ++mark < last && !mark_begins_phase(profile, mark))
        ;
    return mark->time_ns;
}
