/*
 * Turns inlined calls into frames. Each inlined function gets a symbol at a synthetic address, so the reports
 * treat it like any other function.
 */
#include <stdlib.h>

#include "host/symbols/llvm.h"
#include "host/symbols/symbolizer.h"

#define FIRST_ADDRESS UINT64_C(0x4000000000000000) /* not canonical, so no code is there */

static uint64_t synthetic_address(struct profile *profile, json_t *addresses, const char *name)
{
    if (!json_object_get(addresses, name)) {
        struct symbol symbol = {FIRST_ADDRESS + json_object_size(addresses), 1,
                                format_string("%s (inlined)", name)};
        make_printable((char *)symbol.name);
        *vector_add(&profile->symbols) = symbol;
        json_object_set_new(addresses, name, json_integer((json_int_t)symbol.address));
    }
    return (uint64_t)json_integer_value(json_object_get(addresses, name));
}

static void expand_frames(struct profile *profile, const llvm_locations *by_source, size_t source_count,
                          uint32_t *renumbered)
{
    struct frame *old = profile->frames.items;
    size_t count = profile->frames.count;
    json_t *addresses = json_object();

    profile->frames = (__typeof__(profile->frames)){0};
    *vector_add(&profile->frames) = (struct frame){0};
    for (size_t i = 1; i < count; i++) {
        const json_t *calls = NULL;
        for (size_t source = 0; !calls && source < source_count; source++)
            calls = llvm_calls_at(&by_source[source], old[i].address);
        old[i].caller = renumbered[old[i].caller];
        *vector_add(&profile->frames) = old[i];
        for (size_t depth = json_array_size(calls); depth > 1; depth--) {
            struct frame frame = {
                .address = synthetic_address(profile, addresses,
                                             llvm_string(json_array_get(calls, depth - 2), "FunctionName")),
                .caller = (uint32_t)profile->frames.count - 1};
            *vector_add(&profile->frames) = frame;
        }
        renumbered[i] = (uint32_t)profile->frames.count - 1;
    }
    json_decref(addresses);
    free(old);
}

static void renumber_costs(struct profile_event *event, const uint32_t *renumbered)
{
    size_t count = event->by_frame.count ? renumbered[event->by_frame.count - 1] + 1U : 0;
    struct cost *costs = allocate(count, sizeof *costs);
    for (size_t i = 0; i < event->by_frame.count; i++)
        costs[renumbered[i]] = event->by_frame.items[i];
    free(event->by_frame.items);
    event->by_frame.items = costs;
    event->by_frame.count = event->by_frame.capacity = count;
}

static void renumber(struct profile *profile, const uint32_t *renumbered)
{
    for (unsigned i = 0; i < profile->event_count; i++)
        renumber_costs(&profile->events[i], renumbered);
    for (size_t i = 0; i < profile->cores.count; i++)
        renumber_costs(&profile->cores.items[i].part, renumbered);

    /*
     * A boot's timeline needs each frame's image, so it must refer to real frames and not to inlined ones.
     * The new number of real frame n is one more than that of the last frame made for n - 1.
     */
    for (struct sample_record *sample = profile->wall_samples.items;
         sample < profile->wall_samples.items + profile->wall_samples.count; sample++)
        sample->frame = renumbered[sample->frame - 1] + 1;
    for (struct span *span = profile->spans.items; span < profile->spans.items + profile->spans.count;
         span++) {
        span->caller = span->caller ? renumbered[span->caller - 1] + 1 : 0;
        span->subject = span->subject ? renumbered[span->subject - 1] + 1 : 0;
    }
}

enum status symbolize_inlines(struct profile *profile, const struct texts *paths, uint32_t **renumbered)
{
    symbol_sources found = {0};
    enum status status = sources_find_or_kept(&found, profile, paths);
    llvm_locations *by_source = allocate(found.count, sizeof *by_source);
    for (size_t i = 0; status == STATUS_OK && i < found.count; i++)
        if (found.items[i].object)
            status = llvm_symbolize(&by_source[i], profile, &found.items[i]);
    if (status == STATUS_OK) {
        *renumbered = allocate(profile->frames.count, sizeof **renumbered);
        expand_frames(profile, by_source, found.count, *renumbered);
        renumber(profile, *renumbered);
        symbols_sort(profile_symbols(profile));
    }
    for (size_t i = 0; i < found.count; i++)
        llvm_locations_free(&by_source[i]);
    free(by_source);
    sources_free(&found);
    return status;
}
