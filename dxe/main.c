/* bareperf-dxe.efi: stays in the firmware, and profiles what goes on around it. */
#include <string.h>

#include "arch/x86/core/access.h"
#include "arch/x86/qemu.h"
#include "arch/x86/tsc.h"
#include "boot/hooks/resident.h"
#include "boot/next_boot.h"
#include "dxe/dump.h"
#include "dxe/post_mortem.h"
#include "dxe/sampling.h"
#include "lib/base/scale.h"
#include "lib/util/words.h"
#include "pmu/driver/vpmu_query.h"
#include "runtime/console.h"
#include "runtime/machine.h"
#include "runtime/serial_port.h"

#define JOURNAL_BYTES     BIT64(26)
#define MEMORY_BYTES      BIT64(27) /* the rest is the heap, of which a usual boot touches a tenth */
#define VPMU_BOOT_SECONDS 180U      /* at 32 ns an instruction, a boot into Linux takes over a minute */

static struct settings settings;
static struct image_map images;
static struct timeline_owner owner;

static void start(void)
{
    if (sampling.began)
        return;
    if (settings.command != COMMAND_BOOT)
        firmware_disarm_watchdog();
    timeline_mark(settings.command == COMMAND_BOOT ? "bareperf-dxe.efi starts" : "program starts");
    post_mortem_open(owner.limit_ns);
    sampling_start();
}

static void finish(const struct ending *ending)
{
    post_mortem.has_begun = true;
    timeline_close();
    if (ending->at.ip && sampling.clock_name) {
        sampling_pause(true);
        sampling_add(tsc_read(), WALL_TIME_EVENT, 0, ending->at);
    }
    sampling_close();
    dump_boot(&images, &settings, ending->failure);
}

/* From the host, or a Driver#### entry. Loaded in any other way, it has no options. */
static enum status read_job(void)
{
    char *line = allocate(MAX_COMMAND_LINE, 1), **words = allocate(MAX_WORDS + 1, sizeof *words);
    struct qemu_file file;
    if (qemu_find_file(FILE_JOB, &file)) {
        machine.origin = JOB_FROM_HOST;
        machine_use_com1();
        if (file.size >= MAX_COMMAND_LINE || !qemu_read_file(&file, line))
            return fail(STATUS_BAD_INPUT, "cannot read the job");
        machine.event_tables = machine_file(FILE_EVENTS, &machine.event_tables_size);
    } else if (!firmware_command_line(line, MAX_COMMAND_LINE) || strncmp(line, "boot ", 5) != 0) {
        memcpy(line, "boot", sizeof "boot");
    }
    return words_parse(line, words) != STATUS_OK ? STATUS_BAD_INPUT
                                                 : settings_parse(&settings, words, SIDE_TARGET);
}

static enum status begin(void)
{
    enum status status = read_job();
    if (status == STATUS_OK && settings.uart)
        status = serial_port_choose(&machine.uart, settings.uart);
    if (status != STATUS_OK)
        return status;
    if (settings.link)
        console_link();
    const struct stack stack = resident_stack();
    journal_open(&sampling.journal, arena_take(&machine.memory, JOURNAL_BYTES, PAGE_BYTES), JOURNAL_BYTES,
                 stack.low, stack.high);
    status = sampling_open(&settings);
    if (status != STATUS_OK)
        return status;

    uint64_t limit_seconds = settings.boot.limit_seconds ? settings.boot.limit_seconds
                             : vpmu_is_present()         ? VPMU_BOOT_SECONDS
                                                         : DEFAULT_BOOT_SECONDS;
    owner = (struct timeline_owner){
        .count_count = (unsigned)min_u64(sampling.event_count, SPAN_MAX_COUNTS),
        .read_counts = sampling_read_counts,
        .loader_name = settings.operands[0],
        .loader_starts = start,
        .until_ready_to_boot = settings.boot.firmware_only,
        /* A program runs to its end, or until the host gives up. */
        .limit_ns = (settings.command == COMMAND_BOOT ? limit_seconds : UINT32_MAX) * NS_PER_SECOND,
        .pause = sampling_pause,
        .finish = finish,
    };
    images_watch(&images, owner.loader_name);
    timeline_begin(&owner);
    if (settings.command == COMMAND_BOOT)
        start();
    if (settings.link)
        dump_clock();
    return STATUS_OK;
}

int app_main(void)
{
    static char output_buffer[BUFSIZ];
    setvbuf(stdout, output_buffer, _IOLBF, sizeof output_buffer);

    /* First of all, so that whatever goes wrong from here on cannot happen on the boot after. */
    if (next_boot_cancel() < 0)
        return fail(STATUS_FAILED, "not profiling, as the Driver#### entry could not be removed");
    if (!timeline_is_free())
        return fail(STATUS_FAILED, "bareperf-dxe.efi is loaded already");
    void *memory = resident_allocate(MEMORY_BYTES);
    if (!memory)
        return fail(STATUS_FAILED, "bareperf-dxe.efi needs %lu MiB of free memory", MEMORY_BYTES >> 20);
    machine.memory = (struct arena){(uintptr_t)memory, (uintptr_t)memory + MEMORY_BYTES};
    tsc_calibrate(firmware_stall);

    enum status status = begin();
    if (status != STATUS_OK) {
        console_end(status);
        resident_free(memory, MEMORY_BYTES);
    }
    return (int)status;
}
