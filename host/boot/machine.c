#include "host/boot/machine.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/targets/qemu.h"
#include "lib/base/bits.h"
#include "lib/object/pe.h"

#define LEAST_MEMORY_BYTES  BIT64(28) /* the driver takes half of it */
#define LINUX_SETUP_SECTORS 0x1F1U
#define FLASH_BLOCK_BYTES   4096U

const char *machine_firmware(const struct settings *settings)
{
    return settings->boot.kernel ? NULL : settings->boot.firmware ? settings->boot.firmware : qemu_firmware();
}

static enum status check_file(const char *path)
{
    struct stat status;
    if (path && (access(path, R_OK) != 0 || stat(path, &status) != 0))
        return fail(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    return path && S_ISDIR(status.st_mode) ? fail(STATUS_BAD_INPUT, "%s is a folder, not a file", path)
                                           : STATUS_OK;
}

static enum status check_loader(const char *path)
{
    struct mapping file = map_path(path);
    struct pe pe;
    char message[128];
    struct text error = text_over(message, sizeof message);
    if (!pe_parse(&pe, file.bytes, file.size, PE_FILE, &error))
        return fail(STATUS_BAD_INPUT, "cannot start %s: %s", path, message);
    if (pe.machine != PE_MACHINE_X64 || pe.subsystem != PE_APPLICATION)
        return fail(STATUS_BAD_INPUT, "cannot start %s: it is not an x64 UEFI application", path);
    return STATUS_OK;
}

enum status machine_check(const struct settings *settings)
{
    const char *loader = settings->operands[0], *firmware = machine_firmware(settings);
    const char *files[] = {loader, firmware, settings->boot.disk, settings->boot.kernel};
    for (size_t i = 0; i < LENGTH(files); i++)
        if (check_file(files[i]) != STATUS_OK)
            return STATUS_BAD_INPUT;
    if (settings->boot.kernel && (loader || settings->boot.firmware || settings->events.count))
        return fail(STATUS_BAD_INPUT,
                    "--kernel samples wall time with no UEFI, so it takes no loader, --firmware or -e");
    if (settings->boot.append && !settings->boot.kernel && !loader)
        return fail(STATUS_BAD_INPUT, "--append needs a loader or --kernel");
    if (settings->repeat || settings->passes || settings->cflags || settings->function ||
        settings->ring_bytes || settings->cpu != NO_CPU)
        return fail(STATUS_BAD_INPUT, "a .efi program runs once, as it is, on the first CPU: it takes no "
                                      "--repeat, --passes, --cflags, --function, --ring or --cpu");
    if (firmware && settings->guest.memory_bytes && settings->guest.memory_bytes < LEAST_MEMORY_BYTES)
        return fail(STATUS_BAD_INPUT, "the firmware and the driver need a --memory of 256M or more");
    size_t flash_size = firmware ? map_path(firmware).size : FLASH_BLOCK_BYTES;
    if (!flash_size || flash_size % FLASH_BLOCK_BYTES)
        return fail(STATUS_BAD_INPUT, "%s is no flash image: its size is not a multiple of 4 KiB", firmware);
    return loader ? check_loader(loader) : STATUS_OK;
}

static void add(arguments *command, const char *option, const char *value)
{
    arguments_add(command, "%s", option);
    arguments_add(command, "%s", value);
}

/* By descriptor, as QEMU would read a comma or a colon in the name as syntax. */
static void add_with_file(arguments *command, const char *option, const char *before, const char *path)
{
    arguments_add(command, "%s", option);
    arguments_add(command, "%s=/proc/self/fd/%d", before, open(path, O_RDONLY));
}

/* Distributions ship OVMF_CODE*.fd with a matching OVMF_VARS*.fd. NULL if there is no such pair. */
static char *variables_beside(const char *firmware)
{
    char *path = format_string("%s", firmware);
    char *code = strstr(basename(path), "CODE");
    for (size_t i = 0; code && i < 4; i++)
        code[i] = "VARS"[i];
    if (code && access(path, R_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static void add_firmware(arguments *command, const char *firmware)
{
    char *variables = variables_beside(firmware), *rom = path_beside_command("bareperf-dxe.rom");
    if (variables) {
        add_with_file(command, "-drive", "if=pflash,format=raw,readonly=on,file", firmware);
        struct mapping contents = map_path(variables);
        arguments_add(command, "-drive");
        arguments_add(command, "if=pflash,format=raw,file=/proc/self/fd/%d",
                      memory_file(contents.bytes, contents.size));
    } else {
        add(command, "-bios", firmware);
    }
    /* In a high slot, so that the other devices keep their places. */
    add_with_file(command, "-device", "pci-testdev,addr=0x1d,romfile", rom);
    free(variables);
    free(rom);
}

/* QEMU takes any file for a Linux kernel, and refuses one that is shorter than its header would then say. */
static char *padded_loader(const char *path)
{
    struct mapping loader = map_path(path);
    uint64_t sectors = bytes_field(bytes_over(loader.bytes, loader.size), LINUX_SETUP_SECTORS, 1);
    uint64_t least = 512 * ((sectors ? sectors : 4) + 2);
    int file = loader.size < least ? memory_file(loader.bytes, loader.size) : -1;
    return file >= 0 && ftruncate(file, (off_t)least) == 0 ? format_string("/proc/self/fd/%d", file)
                                                           : format_string("%s", path);
}

static void add_command_line(arguments *command, const struct settings *settings)
{
    char *line = format_string("%s", settings->boot.append ? settings->boot.append : "");
    for (char **word = settings->operands; *word && *++word;) {
        char *longer = format_string("%s%s%s", line, *line ? " " : "", *word);
        free(line);
        line = longer;
    }
    add(command, "-append", line);
    free(line);
}

void machine_add_arguments(arguments *command, const struct settings *settings, int gdb_socket, int ram_file,
                           uint64_t ram_bytes)
{
    const char *program = settings->boot.kernel ? settings->boot.kernel : settings->operands[0];
    if (settings->boot.machine)
        add(command, "-M", settings->boot.machine);
    if (machine_firmware(settings))
        add_firmware(command, machine_firmware(settings));
    if (settings->boot.disk)
        add_with_file(command, "-drive", "if=virtio,format=raw,snapshot=on,file", settings->boot.disk);
    if (program) {
        arguments_add(command, "-kernel");
        *vector_add(command) = settings->boot.kernel ? format_string("%s", program) : padded_loader(program);
        add_command_line(command, settings);
    }

    add(command, "-M", "memory-backend=ram");
    arguments_add(command, "-object");
    arguments_add(command, "memory-backend-file,id=ram,share=on,size=%lu,mem-path=/proc/self/fd/%d",
                  ram_bytes, ram_file);
    arguments_add(command, "-chardev");
    arguments_add(command, "socket,id=gdb,fd=%d", gdb_socket);
    add(command, "-chardev", QEMU_STDIO_LINE);
    add(command, "-gdb", "chardev:gdb");
    arguments_add(command, "-S");
}
