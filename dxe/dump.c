#include "dxe/dump.h"

#include <stdlib.h>

#include "arch/x86/core/access.h"
#include "boot/hooks/resident.h"
#include "dxe/sampling.h"
#include "lib/object/fpdt.h"
#include "lib/report/report.h"
#include "runtime/console.h"
#include "runtime/machine.h"
#include "runtime/measure.h"
#include "runtime/serial_port.h"

#define MAX_FRAMES 100000U /* bounds the dump; later stacks are cut after one frame */

void dump_clock(void)
{
    if (sampling.clock_name)
        measure_fact(FACT_CLOCK, "NMIs from the %s", sampling.clock_name);
    capture_flush(console_capture());
}

static void send_facts(const struct settings *settings)
{
    if (settings->command != COMMAND_BOOT)
        measure_fact(FACT_COMMAND, "%s", settings->operands[0]);
    measure_name_machine();
    if (sampling.event_count && settings->command == COMMAND_BOOT)
        measure_fact("events", "counted and sampled from the driver's start on");
    if (sampling.journal.halvings)
        measure_fact("rate", "halved %u times as memory filled; %lu samples lost", sampling.journal.halvings,
                     sampling.lost);
    capture_disturbances(console_capture(), &(struct disturbances){sampling.counts_smis, sampling.smis,
                                                                   sampling.dispatcher.foreign});
}

static void send_events(void)
{
    const unsigned first = sampling.clock_name ? 1 : 0; /* wall time comes before the PMU's events */
    uint64_t kept[CAPTURE_MAX_EVENTS + 1] = {0}, last_tsc = sampling.began;
    for (const struct journal_entry *entry = NULL; (entry = journal_next(&sampling.journal, entry));) {
        kept[entry->event]++;
        if (entry->event == WALL_TIME_EVENT)
            last_tsc = entry->tsc;
    }
    if (sampling.clock_name)
        send_wall_time_event(console_capture(), nanoseconds_of(last_tsc) - nanoseconds_of(sampling.began),
                             kept[WALL_TIME_EVENT], sampling.period_ns);
    for (unsigned i = 0; i < sampling.event_count; i++) {
        struct event_record record;
        session_describe_event(sampling.session, i, &record);
        record.ratio_base += record.ratio_base ? first : 0;
        record.lost += record.taken - kept[first + i];
        record.taken = record.kept = kept[first + i];
        capture_event(console_capture(), first + i, &record);
    }
}

/* All of them come first, as an early sample may have a caller in one that only a later sample reveals. */
static void discover_images(void)
{
    for (const struct journal_entry *entry = NULL; (entry = journal_next(&sampling.journal, entry));)
        images_discover(entry->at.ip, nanoseconds_of(entry->tsc));
    timeline_discover_images();
}

static void discover_caller(void *context, uint64_t address, uint64_t time_ns)
{
    (void)context;
    images_discover(address, time_ns);
}

/* Returns the TSC ticks that went on unwinding. */
static uint64_t send_samples(struct boot_sender *sender)
{
    struct unwinder *unwinder = allocate(1, sizeof *unwinder);
    uint64_t unwinding_ticks = 0, wall_ns = nanoseconds_of(sampling.began);
    struct snapshot snapshot = {.stack_top = sampling.journal.stack_high};
    unwinder->discover = discover_caller;
    for (const struct journal_entry *entry = NULL;
         (entry = journal_replay(&sampling.journal, entry, &snapshot.stack));) {
        const uint64_t began = tsc_read();
        snapshot.time_ns = nanoseconds_of(entry->tsc);
        snapshot.at = entry->at;
        if (sender->encoder.last_frame >= MAX_FRAMES)
            snapshot.stack = (struct bytes){0};
        unwind(unwinder, sender->map, &snapshot);
        unwinding_ticks += tsc_read() - began;

        const uint32_t frame = send_stack(sender, unwinder->frames, unwinder->depth, unwinder->is_cut);
        if (entry->event == WALL_TIME_EVENT) {
            encode_wall_time(&sender->encoder, wall_ns, snapshot.time_ns, frame);
            wall_ns = snapshot.time_ns;
        } else {
            const struct sample_record sample = {snapshot.time_ns, entry->weight, frame,
                                                 (uint16_t)entry->event, 0};
            encode_sample(&sender->encoder, &sample, NULL);
        }
    }
    free(unwinder);
    return unwinding_ticks;
}

/* Only the FPDT's own lengths bound what is read of it. */
static struct bytes trusted_memory(const void *context, uint64_t address)
{
    (void)context;
    return bytes_over((const void *)address, BIT64(24));
}

struct fpdt_sender {
    struct encoder *encoder;
    unsigned implausible;
};

/* Some firmware gives ticks for nanoseconds. */
static bool is_plausible(struct fpdt_sender *sender, uint64_t time_ns)
{
    const bool has_passed = time_ns <= nanoseconds_of(sampling.ended);
    sender->implausible += !has_passed;
    return has_passed;
}

static void on_fpdt_mark(void *context, const char *name, uint64_t time_ns)
{
    struct fpdt_sender *sender = context;
    if (is_plausible(sender, time_ns))
        encode_mark(sender->encoder, name, time_ns);
}

static void on_fpdt_span(void *context, const char *name, uint64_t began_ns, uint64_t duration_ns)
{
    struct fpdt_sender *sender = context;
    if (duration_ns >= SHORTEST_SPAN_NS && is_plausible(sender, began_ns + duration_ns))
        encode_span(sender->encoder, &(struct span){SPAN_FPDT, .began_ns = began_ns,
                                                    .duration_ns = duration_ns, .label = (char *)name});
}

static void send_fpdt(struct encoder *encoder)
{
    static struct acpi acpi;
    struct fpdt_sender sender = {.encoder = encoder};
    acpi_read(&acpi, firmware_acpi_rsdp());
    if (acpi.fpdt)
        fpdt_read(&(struct memory){trusted_memory, NULL}, (uintptr_t)acpi.fpdt,
                  &(struct fpdt_listener){on_fpdt_mark, on_fpdt_span, &sender});
    if (sender.implausible)
        measure_fact("FPDT", "left out %u of its times, which lie after the boot's end", sender.implausible);
}

static void send_profile(struct image_map *images)
{
    static struct boot_sender sender;
    discover_images();
    send_begin(&sender, console_capture(), images, NULL, sampling.period_ns);
    timeline_send_marks(&sender.encoder);
    const uint64_t unwinding_ticks = send_samples(&sender);
    timeline_send_spans(&sender);
    send_fpdt(&sender.encoder);
    send_end(&sender);
    if (sampling.journal.count)
        measure_fact("driver", "a sample took %lu ns, and %lu to unwind afterwards",
                     nanoseconds_of(sampling.dispatcher.cost_ticks) / sampling.journal.count,
                     nanoseconds_of(unwinding_ticks) / sampling.journal.count);
}

void dump_boot(struct image_map *images, const struct settings *settings, const char *failure)
{
    /* Only now, as ACPI's tables come late in a boot. */
    if (machine.uart.bus == UART_NONE)
        serial_port_choose(&machine.uart, NULL);
    console_use_serial();
    if (!settings->link)
        dump_clock();
    if (failure)
        console_state_failure("", failure);
    send_facts(settings);
    send_events();
    if (!settings->link)
        console_hold();
    if (sampling.clock_name)
        send_profile(images);
    console_report(&(struct report_options){.rows = settings->rows, .before_end = true});
    console_end(failure ? STATUS_FAILED : STATUS_OK);
}
