#include "host/stick/write.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/program/kept.h"
#include "host/stick/disk.h"
#include "host/system/outputs.h"
#include "lib/base/bits.h"
#include "lib/job/link.h"
#include "lib/job/stick.h"
#include "lib/object/pe.h"

#define ROOM_FOR_RESULTS BIT64(26)
#define MAX_NAME_LENGTH  100U
#define DRIVER_FILE      "bareperf-dxe.efi"

static enum status attach_image(struct job_files *files, const char *name, const char *path)
{
    const int file = open(path, O_RDONLY);
    if (file < 0)
        return fail(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    job_attach(files, name, file);
    struct mapping image = map_file(file);
    char message[128];
    struct text error = text_over(message, sizeof message);
    if (!pe_parse(&(struct pe){0}, image.bytes, image.size, PE_FILE, &error))
        return fail(STATUS_BAD_INPUT, "%s is not a UEFI image: %s", path, message);
    return STATUS_OK;
}

/* `boot` installs the driver that lies beside bareperf.efi. */
static enum status attach_images(struct job_files *files, const struct settings *settings)
{
    char *efi = settings->image->stick.efi ? format_string("%s", settings->image->stick.efi)
                                           : path_beside_command("bareperf.efi");
    enum status status = attach_image(files, "BOOTX64.EFI", efi);
    char *driver = format_string("%s/" DRIVER_FILE, dirname(efi));
    if (status == STATUS_OK && settings->command == COMMAND_BOOT)
        status = attach_image(files, DRIVER_FILE, driver);
    free(driver);
    free(efi);
    return status;
}

/* The program's name becomes a file name, so it keeps only what FAT and every firmware accept. */
static char *plain_name(const char *name)
{
    char *plain = format_string("%.*s", (int)MAX_NAME_LENGTH, *name ? name : "_");
    for (char *c = plain; *c; c++)
        if (!isalnum((unsigned char)*c) && (c == plain || !strchr("+-.", *c)))
            *c = '_';
    return plain;
}

static char *name_on_stick(const char *name, const char *program)
{
    const char *last_part = strrchr(name, '/');
    return strcmp(name, FILE_PROGRAM) == 0 ? format_string(STICK_PROGRAM, program)
           : last_part                     ? format_string(STICK_FILE_PREFIX "%s", last_part + 1)
                                           : format_string("%s", name);
}

static enum status write_files(const struct job_files *files, const char *program,
                               const struct settings *image)
{
    uint64_t size = ROOM_FOR_RESULTS;
    for (unsigned i = 0; i < files->count; i++)
        size += map_file(files->items[i].file).size;
    const int disk = draft_file(image->output);
    enum status status = disk_format(disk, image->stick.image_bytes ? image->stick.image_bytes : size);
    for (unsigned i = 0; status == STATUS_OK && i < files->count; i++) {
        char *name = name_on_stick(files->items[i].name, program);
        status = disk_add(disk, name, files->items[i].file);
        free(name);
    }
    /* An earlier image may hold results, so it is kept as FILE.old. */
    if (status == STATUS_OK)
        status = save_draft(image->output, disk, true);
    close(disk);
    return status;
}

enum status stick_write(const struct job *job)
{
    const struct settings *image = job->settings->image;
    struct job on_stick = *job;
    struct built_program program = {0};
    struct job_files files;
    if (job->program) {
        program = *job->program;
        program.name = plain_name(program.name);
        on_stick.program = &program;
    }

    enum status status = job_collect_files(&files, &on_stick, job->settings);
    if (status == STATUS_OK && job->program)
        status = check_kept_output(image->output, program.inputs);
    if (status == STATUS_OK)
        status = attach_images(&files, job->settings);
    if (status == STATUS_OK)
        status = write_files(&files, program.name, image);
    if (status == STATUS_OK && job->program)
        kept_add(&program, NULL);
    if (status == STATUS_OK)
        remark("wrote %s; copy it to a stick, as with `sudo cp %s /dev/sdX && sync`", image->output,
               image->output);
    if (status == STATUS_OK && job->settings->process.out)
        remark("after the run, `bareperf report -i STICK --out %s` saves the files that the program wrote",
               job->settings->process.out);
    free(program.name);
    return status;
}
