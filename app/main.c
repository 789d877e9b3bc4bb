/* bareperf.efi: find the job, take the machine, and run the job or wait for some. */
#include <stdio.h>
#include <string.h>

#include "app/commands/commands.h"
#include "app/console.h"
#include "app/job.h"
#include "app/machine.h"
#include "app/serve.h"
#include "arch/x86/qemu.h"
#include "arch/x86/tsc.h"
#include "lib/words.h"

static struct settings settings;
static char line[MAX_COMMAND_LINE];

static enum status parse_line(void)
{
    static char *words[MAX_WORDS + 1];
    return words_split(line, words) < 0 ? STATUS_BAD_INPUT : settings_parse(&settings, words, SIDE_TARGET);
}

/* Each job leaves the machine as it found it, whatever became of the job. */
static _Noreturn enum status serve(struct cpu *cpu)
{
    machine.unattended = false;
    serve_announce();
    puts("bareperf is waiting for commands; `help` lists them.");
    for (;;) {
        uintptr_t memory_top = machine.memory.high, windows = paging_mark(&machine.paging);
        serve_next_job(cpu, line, sizeof line);
        bool from_host = machine.job_files.next;
        if (from_host)
            console_link();
        enum status status = parse_line();
        if (status == STATUS_OK && !settings.only_help && settings.command == COMMAND_BOOT)
            status =
                fail(STATUS_BAD_INPUT, "boot needs the firmware, which is gone: run it from the UEFI shell");
        if (status == STATUS_OK && !settings.only_help && settings.command != COMMAND_SERVE)
            status = job_run(cpu, &settings);
        console_end(status);

        machine.job_files = (struct bytes){0};
        paging_release(&machine.paging, windows);
        machine.memory.high = memory_top;
        if (from_host)
            serve_announce();
    }
}

static enum status run_one_job(struct cpu *cpu)
{
    return job_run(cpu, &settings);
}

static bool find_job(void)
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
    static char output_buffer[BUFSIZ];

    setvbuf(stdout, output_buffer, _IOLBF, sizeof output_buffer);
    tsc_calibrate(firmware_stall);
    enum status status = STATUS_BAD_INPUT;
    if (!find_job())
        complain("the command is longer than %u bytes", MAX_COMMAND_LINE - 1);
    else if (!line[strspn(line, " \t\r\n")])
        machine_take_over(serve);
    else
        status = parse_line();

    if (status == STATUS_OK && !settings.only_help && settings.command == COMMAND_BOOT)
        status = command_boot(&settings);
    else if (status == STATUS_OK && !settings.only_help)
        machine_take_over(settings.command == COMMAND_SERVE ? serve : run_one_job);
    if (machine.unattended)
        machine_finish(status);
    return (int)status;
}
