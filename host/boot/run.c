#include "host/boot/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "host/boot/machine.h"
#include "host/boot/outside.h"
#include "host/targets/link.h"
#include "host/targets/qemu.h"
#include "host/targets/vm.h"
#include "lib/base/bits.h"
#include "lib/base/scale.h"

#define POLL_US 2000U

struct boot_run {
    struct job *job;
    struct outside outside;
    struct capture_reader reader;
    struct vm vm;
    uint64_t deadline_ms;
};

/* The firmware's own text stays in the log, but a program's is what the user ran it for. */
static void on_text(void *context, const char *line)
{
    const struct boot_run *run = context;
    job_show_line(line, run->job->settings->command != COMMAND_BOOT && *line ? stdout : NULL);
}

/* Reads what has come, and returns whether there is any point in going on. */
static bool attend(struct boot_run *run)
{
    const bool is_running = vm_is_running(&run->vm);
    job_read_log(run->job, &run->reader);
    return is_running && !signals_caught() && link_now_ms() < run->deadline_ms;
}

static enum status start(struct boot_run *run, arguments *command)
{
    const struct settings *settings = run->job->settings;
    struct guest *guest = &run->outside.guest;
    const uint64_t ram_bytes = align_down(
        settings->guest.memory_bytes ? settings->guest.memory_bytes : DEFAULT_MEMORY_BYTES, BIT64(20));
    int stub[2];
    guest->ram_file = memory_file(NULL, 0);
    if (ftruncate(guest->ram_file, (off_t)ram_bytes) != 0 || socketpair(AF_UNIX, SOCK_STREAM, 0, stub) != 0)
        return fail(STATUS_FAILED, "cannot set up the guest's memory and gdb socket: %s", strerror(errno));
    fcntl(stub[0], F_SETFD, FD_CLOEXEC);
    run->outside.gdb.socket = stub[0];
    guest->ram = map_file(guest->ram_file); /* never written by us, so it shows what QEMU writes */
    guest->flash = settings->boot.kernel ? (struct mapping){0} : map_path(machine_firmware(settings));
    machine_add_arguments(command, settings, stub[1], guest->ram_file, ram_bytes);

    int no_input = open("/dev/null", O_RDONLY | O_CLOEXEC);
    run->job->log = memory_file(NULL, 0);
    const enum status status = vm_start(&run->vm, command, no_input, run->job->log);
    close(no_input);
    close(stub[1]);
    return status;
}

static bool driver_has_begun(const struct profile *profile)
{
    return profile->ended || profile_fact(profile, FACT_CLOCK);
}

/* Samples until the driver takes over or, with --kernel, until the limit. Returns true if the run is over. */
static bool sample_from_outside(struct boot_run *run)
{
    const struct settings *settings = run->job->settings;
    struct outside *outside = &run->outside;
    const uint64_t limit_ns =
        (settings->boot.limit_seconds ? settings->boot.limit_seconds : DEFAULT_BOOT_SECONDS) * NS_PER_SECOND;
    if (!outside_begin(outside))
        return settings->boot.kernel;
    while (attend(run) && (settings->boot.kernel || !driver_has_begun(&run->reader.profile)) &&
           outside_sample(outside))
        if (settings->boot.kernel && outside->now_ns >= limit_ns)
            return true;
    if (!settings->boot.kernel && vm_is_running(&run->vm))
        outside_end(outside);
    return false;
}

static enum status conclude(const struct boot_run *run, bool timed_out)
{
    const struct profile *profile = &run->reader.profile;
    const bool is_kernel = run->job->settings->boot.kernel;
    if (timed_out)
        return fail(STATUS_FAILED, "timed out%s; --timeout allows more",
                    is_kernel || run->reader.runs ? "" : " before the firmware had loaded our option ROM");
    if (signals_caught())
        return STATUS_FAILED;
    if (!is_kernel && profile_is_whole(profile) && profile->marks.count &&
        profile_fact(profile, FACT_FAILURE))
        return fail(STATUS_FAILED, "the boot ended early: %s", profile_fact(profile, FACT_FAILURE));
    if (is_kernel ? run->outside.recording.samples.count : profile_is_whole(profile))
        return is_kernel ? STATUS_OK : (enum status)profile->status;

    vm_show_errors(&run->vm);
    if (profile->lines_lost)
        return fail(STATUS_FAILED, "%lu lines from the driver were damaged", profile->lines_lost);
    return fail(STATUS_FAILED, run->reader.runs ? "the machine reset or stopped before ExitBootServices"
                               : is_kernel ? "the machine did not start, or has no HPET to time samples by"
                                           : "the machine stopped before it had loaded our option ROM");
}

/* If the driver never finished its run, our samples go into a new run, so that its run still shows as cut. */
static void add_outside_part(struct boot_run *run, enum target target)
{
    if (!run->outside.recording.samples.count ||
        (run->reader.profile.status != STATUS_OK && !run->reader.profile.marks.count))
        return;
    const bool is_cut = !run->outside.is_kernel && !run->reader.profile.ended;
    if (run->outside.is_kernel || is_cut) {
        profile_clear(&run->reader.profile);
        run->reader.run++;
        run->reader.next_line = 0;
    }
    outside_send(&run->outside, &run->reader, run->job->log,
                 target == TARGET_KVM    ? NULL
                 : target == TARGET_VPMU ? EMULATOR_VPMU
                                         : EMULATOR_STOCK,
                 is_cut ? "the machine stopped before the driver had sent its samples, so these are only of "
                          "the boot's first part"
                        : NULL);
    run->job->has_results = true;
}

static enum status follow(struct boot_run *run, enum target target)
{
    const struct settings *settings = run->job->settings;
    run->deadline_ms = link_now_ms() + link_timeout_ms(settings);
    bool done = settings->command == COMMAND_BOOT ? sample_from_outside(run) : !gdb_resume(&run->outside.gdb);
    while (attend(run) && (settings->boot.keep_running || !(done || run->reader.profile.ended)))
        usleep(POLL_US);
    bool timed_out = link_now_ms() >= run->deadline_ms;
    vm_stop(&run->vm);
    job_read_log(run->job, &run->reader);

    enum status status = conclude(run, timed_out);
    vm_end(&run->vm);
    run->job->started = run->reader.runs || run->outside.now_ns;
    run->job->has_results = run->reader.profile.event_count;
    const enum status named = kernel_check(&run->outside.kernel, &run->outside.recording);
    add_outside_part(run, target);
    return status == STATUS_OK ? named : status;
}

enum status boot_run(arguments *command, struct job *job, enum target target)
{
    const struct settings *settings = job->settings;
    struct boot_run *run = allocate(1, sizeof *run);
    run->job = job;
    run->reader.listener = (struct capture_listener){.text = on_text, .context = run};
    run->outside.is_kernel = settings->boot.kernel;
    run->outside.recording.period_ns =
        NS_PER_SECOND / (settings->frequency ? settings->frequency : DEFAULT_BOOT_HZ);

    enum status status = settings->boot.kernel
                             ? kernel_open(&run->outside.kernel, &run->outside.recording, settings)
                             : STATUS_OK;
    if (status == STATUS_OK)
        status = start(run, command);
    if (status == STATUS_OK)
        status = follow(run, target);
    recording_free(&run->outside.recording);
    kernel_close(&run->outside.kernel);
    guest_free(&run->outside.guest);
    capture_read_clear(&run->reader);
    free(run);
    return status;
}
