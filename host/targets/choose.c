/* Which target, and why. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/system/process.h"
#include "host/targets/kvm.h"
#include "host/targets/local.h"
#include "host/targets/qemu.h"
#include "host/targets/remote.h"
#include "host/targets/serve.h"

static const char *const names[TARGET_COUNT] = {"kvm", "vpmu", "tcg"};

/* Why the target cannot be used, or NULL if no reason is known. */
static const char *obstacle(enum target target, const struct settings *settings)
{
    if (target == TARGET_KVM)
        return settings->guest.model ? "--model needs an emulated processor" : kvm_obstacle();
    char *emulator = path_beside_command("qemu-vpmu");
    bool built = access(emulator, X_OK) == 0;
    free(emulator);
    return target == TARGET_VPMU && !built ? "qemu-vpmu is not built" : NULL;
}

static enum status run_on(enum target target, struct job *job, bool chosen_by_name)
{
    arguments command = {0};
    struct settings settings = *job->settings;
    const struct settings *asked = job->settings;
    settings.link = true;
    settings.exact_only = target == TARGET_VPMU && !chosen_by_name;
    job->settings = &settings;
    enum status status = qemu_command(&command, target, job);
    if (status == STATUS_OK)
        status = (job->boot                           ? job->boot
                  : settings.command == COMMAND_SERVE ? serve_run
                                                      : local_run)(&command, job, target);
    job->settings = asked;
    arguments_free(&command);
    return status;
}

static enum status run_on_emulator(struct job *job, const char *why_not_kvm)
{
    /* These commands are about real hardware, so an emulator is used only if it is asked for by name. */
    enum command command = job->settings->command;
    if (command == COMMAND_BENCH || command == COMMAND_VERIFY || command == COMMAND_DOCTOR ||
        command == COMMAND_SERVE)
        return fail(STATUS_FAILED,
                    "%s needs a real PMU, but %s\nname a machine with --target, or choose the emulator with "
                    "--target vpmu",
                    command_name(command), why_not_kvm);

    const char *why_not_vpmu = obstacle(TARGET_VPMU, job->settings);
    if (why_not_vpmu)
        remark("using tcg, which has no PMU, as %s and %s", why_not_kvm, why_not_vpmu);
    else
        remark("using vpmu, an emulated PMU, as %s", why_not_kvm);
    return run_on(why_not_vpmu ? TARGET_TCG : TARGET_VPMU, job, false);
}

/* Having a PMU matters more than running in real time. KVM is known to work only once its guest has answered.
 */
static enum status run_on_best(struct job *job)
{
    const char *why_not_kvm = obstacle(TARGET_KVM, job->settings);
    if (why_not_kvm)
        return run_on_emulator(job, why_not_kvm);
    bool has_pmu = kvm_has_pmu("/sys");
    if (!has_pmu && !obstacle(TARGET_VPMU, job->settings))
        return run_on_emulator(job, "KVM has no PMU to give here");

    remark("using kvm, %s",
           has_pmu ? "with this machine's PMU" : "which has no PMU here, as qemu-vpmu is not built");
    enum status status = run_on(TARGET_KVM, job, false);
    return job->started || status == STATUS_BAD_INPUT || signals_caught()
               ? status
               : run_on_emulator(job, "KVM could not run the guest");
}

enum status target_run(struct job *job)
{
    const char *name = job->settings->guest.target ? job->settings->guest.target : getenv("BAREPERF_TARGET");
    if (!name || !*name || strcasecmp(name, "auto") == 0)
        return run_on_best(job);
    if (remote_is_named(name) && job->boot)
        return fail(STATUS_BAD_INPUT, "a running target has left its firmware: use kvm, vpmu or tcg, or "
                                      "`bareperf.efi boot --next-boot` in that machine's UEFI shell");
    if (remote_is_named(name) && job->settings->command != COMMAND_SERVE)
        return remote_run(name, job);
    for (enum target target = 0; target < TARGET_COUNT; target++) {
        if (strcasecmp(name, names[target]) != 0)
            continue;
        const char *why_not = obstacle(target, job->settings);
        return why_not ? fail(STATUS_FAILED, "cannot use %s: %s", names[target], why_not)
                       : run_on(target, job, true);
    }
    /* Only up to a colon, as what follows one may hold a password. */
    return fail(STATUS_BAD_INPUT,
                "there is no target '%.*s'; choose auto, kvm, vpmu, tcg, served, serial:DEVICE, "
                "tcp:HOST:PORT or exec:COMMAND",
                (int)strcspn(name, ":"), name);
}
