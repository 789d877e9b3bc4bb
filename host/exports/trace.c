/*
 * The Trace Event Format. Each event on each CPU has a track, where its stacks are nested slices that last
 * from one sample to the next.
 */
#include <stdlib.h>

#include "host/exports/exports.h"
#include "lib/profile/chains.h"
#include "lib/report/parts.h"

#define MAX_TRACK_CPUS 512U

struct track {
    bool named;
    uint64_t time_ns;
    VECTOR(uint32_t) open; /* chains, outermost first */
};

static void put_event(FILE *out, char phase, unsigned track, uint64_t time_ns, const char *name)
{
    fprintf(out, ",\n{\"ph\":\"%c\",\"pid\":1,\"tid\":%u,\"ts\":%lu.%03lu,\"name\":", phase, track,
            time_ns / 1000, time_ns % 1000);
    report_json_string(out, name);
}

static void name_track(FILE *out, unsigned track, const char *name)
{
    put_event(out, 'M', track, 0, "thread_name");
    fputs(",\"args\":{\"name\":", out);
    report_json_string(out, name);
    fputs("}}", out);
}

static void put_edge(FILE *out, char phase, unsigned track, uint64_t time_ns, const struct chain *chain)
{
    put_event(out, phase, track, time_ns, place_name(chain->symbol, chain->address));
    fputs(phase == 'B' && chain->inferred ? ",\"cat\":\"inferred\",\"args\":{\"caller\":\"inferred\"}}" : "}",
          out);
}

/* Ends the open slices that are not in `leaf`'s stack, and begins those that are new in it. */
static void move_to(FILE *out, struct track *track, unsigned number, const struct chain *all, uint32_t leaf)
{
    static uint32_t path[CAPTURE_MAX_DEPTH];
    size_t depth = 0, shared = 0;
    for (; leaf && depth < CAPTURE_MAX_DEPTH; leaf = all[leaf].caller)
        path[depth++] = leaf;
    while (shared < depth && shared < track->open.count &&
           track->open.items[shared] == path[depth - 1 - shared])
        shared++;

    while (track->open.count > shared)
        put_edge(out, 'E', number, track->time_ns, &all[track->open.items[--track->open.count]]);
    for (size_t left = depth - shared; left--;) {
        *vector_add(&track->open) = path[left];
        put_edge(out, 'B', number, track->time_ns, &all[path[left]]);
    }
}

static void put_samples(FILE *out, const struct capture *capture, const struct profile_event *only)
{
    const struct profile *profile = capture->profile;
    const unsigned track_count = CAPTURE_MAX_EVENTS * MAX_TRACK_CPUS;
    struct chains chains = chains_gather(profile, NULL);
    struct track *tracks = allocate(track_count, sizeof *tracks);

    for (const struct sample_record *sample = capture->samples.items;
         sample < capture->samples.items + capture->samples.count; sample++) {
        const struct profile_event *event = &profile->events[sample->event];
        unsigned number = sample->event * MAX_TRACK_CPUS + sample->cpu % MAX_TRACK_CPUS;
        struct track *track = &tracks[number];
        if (only && only != event)
            continue;
        if (!track->named) {
            char *name = format_string("%s%s on %s %u", event->record.name,
                                       event->record.flags & EVENT_MODELLED ? " (modelled)" : "",
                                       profile->part_kind == PART_THREAD ? "thread" : "CPU", sample->cpu);
            name_track(out, SPAN_KINDS + 1 + number, name);
            free(name);
            track->named = true;
            track->time_ns =
                sample->time_ns -
                (event->record.flags & EVENT_CLOCK && sample->weight <= sample->time_ns ? sample->weight : 0);
        }
        /* A sample accounts for the time since the previous one. */
        move_to(out, track, SPAN_KINDS + 1 + number, chains.all.items, chains.of_frame[sample->frame]);
        track->time_ns = sample->time_ns;
    }
    for (unsigned number = 0; number < track_count; number++) {
        move_to(out, &tracks[number], SPAN_KINDS + 1 + number, chains.all.items, 0);
        free(tracks[number].open.items);
    }
    free(tracks);
    chains_free(&chains);
}

void export_trace(FILE *out, const struct capture *capture, const struct profile_event *only)
{
    const struct profile *profile = capture->profile;
    fputs("{\"displayTimeUnit\":\"ms\",\"traceEvents\":[\n{\"ph\":\"M\",\"pid\":1,\"name\":\"process_name\","
          "\"args\":{\"name\":",
          out);
    fputs(profile_fact(profile, FACT_EMULATOR) ? "\"bareperf (emulated time)\"}}" : "\"bareperf\"}}", out);

    for (size_t i = 0; i < profile->marks.count; i++) {
        put_event(out, 'i', 1, profile->marks.items[i].time_ns, profile->marks.items[i].name);
        fputs(",\"s\":\"g\"}", out);
    }
    for (const struct note *note = profile->notes.items; note < profile->notes.items + profile->notes.count;
         note++) {
        put_event(out, 'i', 0, note->time_ns, note->text);
        fprintf(out, ",\"s\":\"t\",\"cat\":\"%s\"}", note_source_name(note->source));
    }
    if (profile->notes.count)
        name_track(out, 0, "console, DEBUG and POST");
    bool named[SPAN_KINDS] = {0};
    for (const struct span *span = profile->spans.items; span < profile->spans.items + profile->spans.count;
         span++) {
        if (span->calls)
            continue;
        if (!named[span->kind])
            name_track(out, 1 + span->kind, span_kind_name(span->kind));
        named[span->kind] = true;
        put_event(out, 'X', 1 + span->kind, span->began_ns, span_subject(profile, span));
        fprintf(out, ",\"dur\":%lu.%03lu}", span->duration_ns / 1000, span->duration_ns % 1000);
    }
    put_samples(out, capture, only);
    fputs("\n]}\n", out);
}
