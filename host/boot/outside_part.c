#include "host/boot/outside_part.h"

#include <stdlib.h>

#include "host/targets/link.h"
#include "lib/base/bits.h"
#include "lib/base/scale.h"
#include "lib/unwind/send.h"

static uint64_t covered_ns(const struct recording *recording)
{
    return recording->samples.count ? recording->samples.items[recording->samples.count - 1].time_ns : 0;
}

static void send_marks(struct encoder *encoder, const struct outside *outside, const char *end_mark)
{
    const uint64_t end_ns = covered_ns(&outside->recording);
    for (enum phase phase = 0; end_ns && phase < PHASE_COUNT; phase++) {
        const uint64_t began_ns = outside->guest.phase_began_ns[phase];
        if (phase == PHASE_SEC || (began_ns && began_ns < end_ns))
            encode_mark(encoder, outside->has_volumes ? phase_names[phase] : "reset", began_ns);
    }
    if (end_mark)
        encode_mark(encoder, end_mark, end_ns);
}

static void send_samples(struct boot_sender *sender, const struct recording *recording)
{
    uint64_t time_ns = 0;
    for (const struct recorded_stack *sample = recording->samples.items;
         sample < recording->samples.items + recording->samples.count; sample++) {
        const uint32_t frame = send_sampled_stack(sender, &recording->frames.items[sample->first],
                                                  sample->depth, sample->is_cut, sample->cause);
        encode_wall_time(&sender->encoder, time_ns, sample->time_ns, frame);
        time_ns = sample->time_ns;
    }
}

static void send_totals(struct capture_writer *writer, const struct recording *recording,
                        const struct profile *driver)
{
    const struct event_record *inside = &driver->events[WALL_TIME_EVENT].record;
    struct event_record total = wall_time_event(
        inside->value + covered_ns(recording), inside->kept + recording->samples.count, recording->period_ns);
    total.lost = inside->lost;
    char *note = format_string("%zu samples of the first %.3f s, through QEMU's gdb stub",
                               recording->samples.count, (double)covered_ns(recording) / NS_PER_SECOND);
    capture_fact(writer, FACT_OUTSIDE, note);
    capture_event(writer, WALL_TIME_EVENT, &total);
    free(note);
}

void outside_part_send(struct outside *outside, const struct lines *lines,
                       const struct capture_reader *reader, int log, const struct outside_facts *facts)
{
    const struct profile *driver = &reader->profile;
    struct recording *recording = &outside->recording;
    struct capture_writer *writer = allocate(1, sizeof *writer);
    struct boot_sender sender;
    link_write(&log, "\r\n", 2);
    capture_begin(writer, link_write, &log, reader->run);
    capture_skip_to(writer, (uint32_t)reader->next_line);

    if (facts->emulator && !profile_fact(driver, FACT_EMULATOR))
        capture_fact(writer, FACT_EMULATOR, facts->emulator);
    if (facts->repeat)
        capture_fact(writer, FACT_REPEAT, facts->repeat);
    if (facts->failure)
        capture_fact(writer, FACT_FAILURE, facts->failure);
    send_totals(writer, recording, driver);
    send_begin(&sender, writer, &recording->map, driver, recording->period_ns);
    send_marks(&sender.encoder, outside, facts->end_mark);
    send_samples(&sender, recording);
    const uint64_t end_ns =
        driver->marks.count ? driver->marks.items[driver->marks.count - 1].time_ns : covered_ns(recording);
    for (const struct note *note = lines->notes.items; note < lines->notes.items + lines->notes.count; note++)
        encode_note(&sender.encoder, note->source, note->text, min_u64(note->time_ns, end_ns));
    send_end(&sender, &recording->causes.causes);
    capture_end(writer, facts->failure ? STATUS_FAILED : driver->status);
    free(writer);
}
