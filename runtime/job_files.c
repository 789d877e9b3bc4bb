/* A job's files: from the host, from beside bareperf.efi, or for the DXE driver through fw_cfg. */
#include <stdio.h>
#include <string.h>

#include "arch/x86/qemu.h"
#include "lib/job/stick.h"
#include "runtime/machine.h"

static struct {
    const char *name;
    struct bytes contents;
} from_disk[] = {{.name = FILE_PROGRAM},  {.name = FILE_TREE},   {.name = FILE_EVENTS},
                 {.name = FILE_SNIPPETS}, {.name = FILE_CONFIG}, {.name = FILE_MSRS}};

/* The program is named by the command. The other files belong to the job file, so a typed command ignores
 * them. */
enum status machine_read_files(const struct settings *settings)
{
    const bool runs_program = settings->command == COMMAND_STAT || settings->command == COMMAND_RECORD;
    for (size_t i = !runs_program; i < (machine.origin == JOB_FROM_FILE ? LENGTH(from_disk) : 1); i++) {
        char name[256];
        if (i == 0)
            snprintf(name, sizeof name, STICK_PROGRAM, settings->operands[0]);
        else
            snprintf(name, sizeof name, STICK_FILE_PREFIX "%s", strrchr(from_disk[i].name, '/') + 1);
        if (!firmware_read_file(name, &from_disk[i].contents))
            return fail(STATUS_FAILED, "the firmware cannot read %s", name);
    }
    return STATUS_OK;
}

const void *machine_file(const char *name, size_t *size)
{
    for (struct bytes files = machine.job_files; bytes_left(&files);) {
        const struct link_file *header = (const void *)bytes_take(&files, sizeof *header);
        const void *bytes = header ? bytes_take(&files, header->size) : NULL;
        if (bytes && strncmp(header->name, name, sizeof header->name) == 0) {
            *size = header->size;
            return bytes;
        }
        bytes_take(&files, header ? -header->size % sizeof *header : 0);
    }

    for (size_t i = 0; i < LENGTH(from_disk); i++) {
        if (from_disk[i].contents.next && strcmp(from_disk[i].name, name) == 0) {
            *size = bytes_left(&from_disk[i].contents);
            return from_disk[i].contents.next;
        }
    }

    struct qemu_file file;
    if (machine.origin != JOB_FROM_HOST || machine.job_files.next || !qemu_find_file(name, &file))
        return NULL;
    void *memory = arena_take(&machine.memory, file.size, PAGE_BYTES);
    if (!memory || !qemu_read_file(&file, memory))
        machine_abandon_job(fail(STATUS_FAILED, "cannot load the %u bytes of %s%s", file.size, name,
                                 machine_memory_advice()));
    *size = file.size;
    return memory;
}
