/* bareperf.efi: find the job, take the machine, and run the job's command. */
#include <stdio.h>

#include "app/commands/commands.h"
#include "app/console.h"
#include "app/machine.h"
#include "arch/x86/qemu.h"
#include "arch/x86/tsc.h"
#include "lib/words.h"

static struct settings settings;

static void dispatch(struct cpu *cpu, void *status)
{
    static enum status (*const commands[COMMAND_COUNT])(struct cpu *, const struct settings *) = {
        [COMMAND_INFO] = command_info,     [COMMAND_LIST] = command_events, [COMMAND_ENCODE] = command_events,
        [COMMAND_VERIFY] = command_verify, [COMMAND_STAT] = command_stat,   [COMMAND_RECORD] = command_record,
    };
    *(enum status *)status = commands[settings.command](cpu, &settings);
}

static enum status run_job(struct cpu *boot_cpu)
{
    enum status status;
    uint64_t chosen = settings.cpu == NO_CPU ? 0 : settings.cpu;
    if (settings.link)
        console_link();
    if (chosen >= machine.smp.count)
        return fail(STATUS_BAD_INPUT, "there is no CPU %lu: this machine has %u, from 0", chosen,
                    machine.smp.count);
    smp_run(boot_cpu, machine.smp.cpus[chosen], dispatch, &status);
    return status;
}

static bool find_job(char line[MAX_COMMAND_LINE])
{
    struct qemu_file file;
    machine.unattended = qemu_find_file(FILE_JOB, &file);
    if (!machine.unattended)
        return firmware_command_line(line, MAX_COMMAND_LINE);
    console_use_serial();
    return file.size < MAX_COMMAND_LINE && qemu_read_file(&file, line);
}

int app_main(void)
{
    static char line[MAX_COMMAND_LINE], output_buffer[BUFSIZ];
    static char *words[MAX_WORDS + 1];

    setvbuf(stdout, output_buffer, _IOLBF, sizeof output_buffer);
    tsc_calibrate(firmware_stall);
    enum status status = STATUS_BAD_INPUT;
    if (!find_job(line))
        complain("the command is longer than %u bytes", MAX_COMMAND_LINE - 1);
    else if (words_split(line, words) >= 0)
        status = settings_parse(&settings, words, SIDE_TARGET);

    if (status == STATUS_OK && !settings.only_help)
        machine_take_over(run_job);
    if (machine.unattended)
        machine_finish(status);
    return (int)status;
}
