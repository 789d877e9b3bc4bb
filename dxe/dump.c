#include "dxe/dump.h"

#include <stdlib.h>

#include "arch/x86/core/access.h"
#include "arch/x86/core/hypervisor.h"
#include "boot/hooks/resident.h"
#include "dxe/nmi/sampling.h"
#include "lib/report/report.h"
#include "lib/unwind/fpdt.h"
#include "runtime/console.h"
#include "runtime/machine.h"
#include "runtime/measure.h"
#include "runtime/serial_port.h"

#define MAX_FRAMES 100000U /* bounds the heap and the dump; later samples go without their callers */

/* Images come first, as an early sample may have a caller in one that only a later sample reveals. */
static void replay(struct recording *recording)
{
    struct snapshot snapshot;
    const struct journal_entry *entry = NULL;
    while ((entry = journal_replay(&sampling.journal, entry, &snapshot.stack)))
        images_discover(entry->at.ip, nanoseconds_of(entry->tsc));
    timeline_add_frames(recording);

    while ((entry = journal_replay(&sampling.journal, entry, &snapshot.stack))) {
        snapshot.time_ns = nanoseconds_of(entry->tsc);
        snapshot.at = entry->at;
        if (recording->frames.count >= MAX_FRAMES)
            snapshot.stack = (struct bytes){0};
        uint32_t frame = unwind(recording, &snapshot);
        *vector_add(&recording->samples) =
            (struct boot_sample){snapshot.time_ns, entry->weight, frame, entry->event};
    }
}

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
    if (hypervisor_is_emulator())
        measure_fact(FACT_EMULATOR, "QEMU, so times are not a real machine's");
    else if (hypervisor_name())
        measure_fact("hypervisor", "%s", hypervisor_name());
    if (sampling.clock_name && sampling.journal.count)
        measure_fact("driver", "a sample took %lu ns, and %lu to unwind afterwards",
                     nanoseconds_of(sampling.dispatcher.cost_ticks) / sampling.journal.count,
                     nanoseconds_of(tsc_read() - sampling.ended) / sampling.journal.count);
    if (sampling.event_count && settings->command == COMMAND_BOOT)
        measure_fact("events", "counted and sampled from the driver's start on");
    if (sampling.journal.halvings)
        measure_fact("rate", "halved %u times as memory filled; %lu samples lost", sampling.journal.halvings,
                     sampling.lost);
    if (sampling.counts_smis)
        measure_fact("SMIs", "%lu", sampling.smis);
    if (sampling.dispatcher.foreign)
        measure_fact("other NMIs", "%lu passed on to the firmware", sampling.dispatcher.foreign);
}

static void send_events(const struct recording *recording)
{
    const unsigned first = sampling.clock_name != NULL;
    uint64_t kept[CAPTURE_MAX_EVENTS + 1] = {0}, last_ns = recording->began_ns;
    for (size_t i = 0; i < recording->samples.count; i++) {
        kept[recording->samples.items[i].event]++;
        if (recording->samples.items[i].event == WALL_TIME_EVENT)
            last_ns = recording->samples.items[i].time_ns;
    }
    if (sampling.clock_name)
        send_wall_time(console_capture(), last_ns - recording->began_ns, kept[WALL_TIME_EVENT],
                       sampling.period_ns);
    for (unsigned i = 0; i < sampling.event_count; i++) {
        struct event_record record;
        session_describe_event(sampling.session, i, &record);
        record.ratio_base += record.ratio_base ? first : 0;
        record.lost += record.taken - kept[first + i];
        record.taken = record.kept = kept[first + i];
        capture_event(console_capture(), first + i, &record);
    }
}

/* The table's own lengths are all that bounds it. */
static struct bytes trusted_memory(const void *context, uint64_t address)
{
    (void)context;
    return bytes_over((const void *)address, BIT64(24));
}

static void send_profile(struct recording *recording)
{
    static const struct profile nothing_earlier;
    static struct acpi acpi;
    recording_send(recording, console_capture(), &nothing_earlier);
    timeline_send(console_capture());
    acpi_read(&acpi, firmware_acpi_rsdp());
    if (acpi.fpdt)
        fpdt_send(&(struct memory){trusted_memory, NULL}, (uintptr_t)acpi.fpdt, console_capture());
}

void dump_boot(struct recording *recording, const struct settings *settings)
{
    recording->began_ns = nanoseconds_of(sampling.began);
    recording->period_ns = sampling.period_ns;
    if (sampling.clock_name)
        replay(recording);

    /* Only now, as ACPI's tables come late in a boot. */
    if (machine.uart.bus == UART_NONE)
        serial_port_choose(&machine.uart, NULL);
    console_use_serial();
    if (!settings->link)
        dump_clock();
    send_facts(settings);
    send_events(recording);
    if (!settings->link)
        console_hold();
    if (sampling.clock_name)
        send_profile(recording);
    if (!settings->link)
        report_profile(stdout, console_profile(),
                       &(struct report_options){.rows = settings->rows, .before_end = true});
    console_end(STATUS_OK);
}
