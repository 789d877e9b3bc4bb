#include "host/boot/outside.h"

#include <stdlib.h>
#include <time.h>

#include "host/targets/link.h"
#include "lib/base/bits.h"
#include "lib/base/scale.h"
#include "lib/unwind/send.h"

/*
 * The gdb stub cannot tell the guest's time, which under -icount is nothing like ours. So the HPET's counter
 * is the clock. It raises no interrupt, and is put back as it was when the driver takes over.
 */
#define HPET_PERIOD_FS 0xFED00004U
#define HPET_CONFIG    0xFED00010U
#define HPET_COUNTER   0xFED000F0U
#define FS_PER_NS      1000000U

#define SHORTEST_PAUSE_NS 20000U

static uint64_t read_register(struct outside *outside, uint64_t address, size_t size)
{
    uint64_t value = 0;
    gdb_read(&outside->gdb, address, &value, size);
    return value;
}

static void discover_caller(void *context, uint64_t address, uint64_t time_ns)
{
    struct outside *outside = context;
    guest_find_caller(&outside->guest, &outside->recording, address, time_ns);
}

bool outside_begin(struct outside *outside)
{
    outside->recording.unwinder.discover = outside->is_kernel ? NULL : discover_caller;
    outside->recording.unwinder.context = outside;
    outside->pause_ns = SHORTEST_PAUSE_NS;
    if (gdb_use_physical(&outside->gdb, true))
        outside->tick_fs = read_register(outside, HPET_PERIOD_FS, 4);
    bool has_clock =
        outside->tick_fs && outside->tick_fs != UINT32_MAX && gdb_write32(&outside->gdb, HPET_CONFIG, 1);
    return gdb_resume(&outside->gdb) && has_clock;
}

/* A guest that wants the HPET may restart it from 0. */
static void advance_clock(struct outside *outside)
{
    uint64_t ticks = read_register(outside, HPET_COUNTER, 8);
    uint64_t passed_ns =
        scale(ticks - (ticks >= outside->last_ticks ? outside->last_ticks : 0), outside->tick_fs, FS_PER_NS);
    outside->last_ticks = ticks;
    outside->now_ns += passed_ns;

    /* Steers the pause towards a period of the guest's time. */
    const uint64_t period_ns = outside->recording.period_ns;
    uint64_t pause_ns = passed_ns > period_ns ? outside->pause_ns / 8 * 7 : outside->pause_ns / 7 * 8;
    outside->pause_ns = min_u64(max_u64(pause_ns, SHORTEST_PAUSE_NS), period_ns);
}

bool outside_sample(struct outside *outside)
{
    struct snapshot snapshot = {.time_ns = outside->now_ns};
    uint8_t stack[SNAPSHOT_BYTES];
    nanosleep(&(struct timespec){.tv_nsec = (long)outside->pause_ns}, NULL);
    if (!gdb_interrupt(&outside->gdb) || !gdb_registers(&outside->gdb, &snapshot.at))
        return false;
    advance_clock(outside);

    if (outside->is_kernel) {
        gdb_use_physical(&outside->gdb, false);
        snapshot.stack = bytes_over(stack, gdb_read(&outside->gdb, snapshot.at.sp, stack, sizeof stack));
        kernel_see_sample(&outside->recording, &outside->gdb, &snapshot);
        gdb_use_physical(&outside->gdb, true);
    } else {
        guest_find_image(&outside->guest, &outside->recording, snapshot.at.ip, snapshot.time_ns);
        snapshot.stack = guest_memory(&outside->guest, snapshot.at.sp);
    }
    if (outside->now_ns > snapshot.time_ns)
        recording_add(&outside->recording, &snapshot, outside->now_ns);
    return gdb_resume(&outside->gdb);
}

void outside_end(struct outside *outside)
{
    if (!gdb_interrupt(&outside->gdb))
        return;
    gdb_write32(&outside->gdb, HPET_CONFIG, 0);
    gdb_write32(&outside->gdb, HPET_COUNTER, 0);
    gdb_write32(&outside->gdb, HPET_COUNTER + 4, 0);
    gdb_resume(&outside->gdb);
}

static void send_timeline(struct outside *outside, const struct profile *driver,
                          struct capture_writer *writer)
{
    static const char *const phases[PHASE_COUNT] = {"SEC", "PEI", "DXE"};
    struct recording *recording = &outside->recording;
    struct boot_sender sender;
    send_begin(&sender, writer, &recording->map, driver, recording->period_ns);
    for (enum phase phase = 0; phase < PHASE_COUNT; phase++)
        if (phase == PHASE_SEC || outside->guest.phase_began_ns[phase])
            encode_mark(&sender.encoder, outside->is_kernel ? "reset" : phases[phase],
                        outside->guest.phase_began_ns[phase]);

    uint64_t time_ns = 0;
    for (size_t i = 0; i < recording->samples.count; i++) {
        const struct recorded_stack *sample = &recording->samples.items[i];
        const uint32_t frame =
            send_stack(&sender, &recording->frames.items[sample->first], sample->depth, sample->is_cut);
        encode_wall_time(&sender.encoder, time_ns, sample->time_ns, frame);
        time_ns = sample->time_ns;
    }
    if (!driver->wall_samples.count)
        encode_mark(&sender.encoder, MARK_OUTSIDE_ONLY, time_ns);
    send_end(&sender);
}

void outside_send(struct outside *outside, const struct capture_reader *reader, int log, const char *emulator,
                  const char *failure)
{
    const struct profile *driver = &reader->profile;
    const struct event_record *inside = &driver->events[WALL_TIME_EVENT].record;
    struct recording *recording = &outside->recording;
    struct capture_writer *writer = allocate(1, sizeof *writer);
    /* We hear late of the driver's start, so the two parts overlap. */
    if (driver->wall_samples.count)
        recording_cut(recording,
                      driver->wall_samples.items[0].time_ns - driver->wall_samples.items[0].weight);
    const uint64_t covered_ns = recording->samples.items[recording->samples.count - 1].time_ns;

    link_write(&log, "\r\n", 2);
    capture_begin(writer, link_write, &log, reader->run);
    capture_skip_to(writer, (uint32_t)reader->next_line);

    if (emulator && !profile_fact(driver, FACT_EMULATOR))
        capture_fact(writer, FACT_EMULATOR, emulator);
    if (failure)
        capture_fact(writer, FACT_FAILURE, failure);
    char *note = format_string("%zu samples of the first %.3f s, through QEMU's gdb stub",
                               recording->samples.count, (double)covered_ns / NS_PER_SECOND);
    capture_fact(writer, "outside", note);
    send_wall_time_event(writer, inside->value + covered_ns, inside->kept + recording->samples.count,
                         recording->period_ns);
    send_timeline(outside, driver, writer);
    capture_end(writer, failure ? STATUS_FAILED : driver->status);
    free(note);
    free(writer);
}
