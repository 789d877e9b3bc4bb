#include "host/targets/qemu.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/embedded/embedded.h"
#include "host/events/models.h"
#include "lib/base/bits.h"
#include "lib/job/channel.h"

#define DEFAULT_MODEL "skylake"

/* A line of qemu/models.txt. */
struct model {
    char name[32], perf_name[32];
    unsigned cpus;
    char cpu[256];
};

static bool next_model(const char **rest, struct model *model)
{
    while (**rest) {
        const char *line = *rest;
        char cpus[4];
        *rest = strchrnul(line, '\n');
        *rest += **rest != '\0';
        if (*line != '#' &&
            sscanf(line, "%31s %31s %3s %255s", model->name, model->perf_name, cpus, model->cpu) == 4) {
            model->cpus = (unsigned)strtoul(cpus, NULL, 10);
            return true;
        }
    }
    return false;
}

static bool identify(const char *name, struct cpu_id *id, struct text error)
{
    struct pmu pmus[MAX_CORE_TYPES];
    if (!model_pmus(name, pmus, &error))
        return false;
    *id = pmus[0].cpu;
    return true;
}

/* Any stepping will do. */
static enum status find_model(const char *name, struct model *model)
{
    char message[1024], names[512];
    struct text known = text_over(names, sizeof names);
    struct cpu_id wanted, offered;

    for (const char *rest = embedded_models; next_model(&rest, model); text_add(&known, " %s", model->name))
        if (strcasecmp(name, model->name) == 0)
            return STATUS_OK;
    if (!identify(name, &wanted, text_over(message, sizeof message)))
        return fail(STATUS_BAD_INPUT, "%s", message);
    for (const char *rest = embedded_models; next_model(&rest, model);)
        if (identify(model->perf_name, &offered, text_over(message, sizeof message)) &&
            offered.vendor == wanted.vendor && offered.family == wanted.family &&
            offered.model == wanted.model)
            return STATUS_OK;
    return fail(STATUS_BAD_INPUT, "%s is not emulated. These are:%s", name, names);
}

static enum status add_processor(arguments *command, enum target target, const struct settings *settings)
{
    struct model model = {.cpus = 1, .cpu = "max"};
    if (target == TARGET_KVM)
        strcpy(model.cpu, "host");
    else if ((target == TARGET_VPMU || settings->guest.model) &&
             find_model(settings->guest.model ? settings->guest.model : DEFAULT_MODEL, &model) != STATUS_OK)
        return STATUS_BAD_INPUT;

    arguments_add(command, "-cpu");
    arguments_add(command, "%s%s%s", model.cpu, settings->guest.cpu_flags ? "," : "",
                  settings->guest.cpu_flags ? settings->guest.cpu_flags : "");
    arguments_add(command, "-smp");
    arguments_add(command, "%lu", settings->guest.smp ? settings->guest.smp : model.cpus);
    return STATUS_OK;
}

static void add_words(arguments *command, const char *words)
{
    for (; *words; words += strspn(words, " ")) {
        int length = (int)strcspn(words, " ");
        arguments_add(command, "%.*s", length, words);
        words += length;
    }
}

static void add_file(arguments *command, const char *name, int file)
{

    arguments_add(command, "-fw_cfg");
    arguments_add(command, "name=%s,file=/proc/self/fd/%d", name, file);
}

static enum status add_job(arguments *command, const struct job *job)
{
    struct job_files files;
    enum status status = job_collect_files(&files, job, job->settings);
    for (unsigned i = 0; i < files.count; i++)
        add_file(command, files.items[i].name, files.items[i].file);
    return status;
}

/* The guest pauses itself through pvpanic when it is ready. `master` lets the shared memory be in a snapshot.
 */
static void add_application(arguments *command, const char *firmware)
{
    add_words(command,
              "-device pvpanic -action panic=pause -fw_cfg name=" CHANNEL_FW_CFG_FILE ",string=1 -device");
    arguments_add(command, "ivshmem-plain,memdev=channel,master=on,addr=%#x", CHANNEL_PCI_SLOT);
    arguments_add(command, "-bios");
    arguments_add(command, "%s", firmware);
    arguments_add(command, "-kernel");
    *vector_add(command) = path_beside_command("bareperf.efi");
}

enum status qemu_command(arguments *command, enum target target, const struct job *job)
{
    const struct settings *settings = job->settings;
    static const char *const accelerators[TARGET_COUNT] = {
        [TARGET_KVM] = "-enable-kvm",
        /* 32 ns an instruction, so that the firmware's delays pass quickly; and one date, so that runs
           repeat. */
        [TARGET_VPMU] = "-accel tcg -icount shift=5,sleep=off -rtc base=2024-01-01T00:00:00,clock=vm",
        [TARGET_TCG] = "-accel tcg",
    };
    const char *firmware = qemu_firmware();
    if (!job->boot && access(firmware, R_OK) != 0)
        return fail(STATUS_FAILED,
                    "there is no UEFI firmware at %s\ninstall OVMF with its descriptors for QEMU, or name an "
                    "image in BAREPERF_FIRMWARE",
                    firmware);

    *vector_add(command) =
        target == TARGET_VPMU ? path_beside_command("qemu-vpmu") : format_string("qemu-system-x86_64");
    add_words(command, accelerators[target]);
    add_words(command, "-M q35 -nodefaults -no-user-config -display none -net none -no-reboot "
                       "-serial chardev:line "
                       "-device isa-debug-exit,iobase=0xf4,iosize=4 -m");
    arguments_add(command, "%luM",
                  (settings->guest.memory_bytes ? settings->guest.memory_bytes : DEFAULT_MEMORY_BYTES) >> 20);
    if (!job->boot)
        add_application(command, firmware);
    for (unsigned i = 0; i < settings->guest.qemu_arguments.count; i++)
        arguments_add(command, "%s", settings->guest.qemu_arguments.items[i]);

    enum status status = add_processor(command, target, settings);
    return status == STATUS_OK && job->boot ? add_job(command, job) : status;
}
