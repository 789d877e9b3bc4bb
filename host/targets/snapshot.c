#include "host/targets/snapshot.h"

#include <errno.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "host/system/cache.h"
#include "lib/object/elf.h"

static uint32_t checksum(const void *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

/* By its contents, so that a rebuild that changes nothing, or a copy, finds the same snapshot. */
static void describe_file(FILE *out, const char *path)
{
    const struct mapping file = map_path(path);
    fprintf(out, "%zu bytes with CRC %08x\n", file.size, checksum(file.bytes, file.size));
}

/* Too large to read on every run, so it goes by its build ID, or else by when it was changed. */
static void describe_qemu(FILE *out, const char *name)
{
    char *path = path_of_program(name), build_id[BUILD_ID_TEXT_SIZE] = "";
    const struct mapping file = map_path(path);
    struct elf elf;
    struct stat status;
    if (file.bytes && elf_open(&elf, file.bytes, file.size))
        elf_build_id(&elf, build_id);
    if (!*build_id && stat(path, &status) == 0)
        fprintf(out, "%s at %ld.%09ld\n", path, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
    fprintf(out, "QEMU %s of %zu bytes\n", build_id, file.size);
    free(path);
}

/* Up to the first blank line, which in /proc/cpuinfo ends the first processor. Its clock speed varies. */
static void copy_lines(FILE *out, const char *path)
{
    FILE *in = fopen(path, "re");
    char *line = NULL;
    size_t capacity = 0;
    while (in && getline(&line, &capacity, in) > 1)
        if (!strstr(line, "MHz\t"))
            fputs(line, out);
    free(line);
    if (in)
        fclose(in);
}

/* The guest has measured the host's TSC, and under KVM has seen its processor as the kernel presents it. */
static void describe_host(FILE *out)
{
    glob_t found;
    copy_lines(out, "/proc/cpuinfo");
    copy_lines(out, "/proc/sys/kernel/random/boot_id");
    if (glob("/sys/module/kvm*/parameters/*", 0, NULL, &found) == 0)
        for (size_t i = 0; i < found.gl_pathc; i++)
            copy_lines(out, found.gl_pathv[i]);
    globfree(&found);
}

struct snapshot snapshot_for(const arguments *command, enum target target)
{
    struct snapshot snapshot;
    size_t size;
    FILE *out = open_memstream(&snapshot.description, &size);
    describe_qemu(out, command->items[0]);
    for (size_t i = 1; i < command->count; i++) {
        const char *option = command->items[i - 1];
        if (strcmp(option, "-bios") == 0 || strcmp(option, "-kernel") == 0)
            describe_file(out, command->items[i]);
        else
            fprintf(out, "%s\n", command->items[i]);
    }
    if (target != TARGET_VPMU)
        describe_host(out);
    fclose(out);

    char *name = format_string("snapshots/%08x", checksum(snapshot.description, size));
    snapshot.path = path_in_cache(name);
    free(name);
    return snapshot;
}

void snapshot_free(struct snapshot *snapshot)
{
    free(snapshot->description);
    free(snapshot->path);
}

struct mapping snapshot_load(const struct snapshot *snapshot)
{
    const struct mapping file = map_path(snapshot->path);
    const size_t length = strlen(snapshot->description);
    uint32_t crc;
    if (file.size <= length + sizeof crc)
        return (struct mapping){0};
    const struct mapping stream = {file.bytes, file.size - length - sizeof crc};
    const char *description = (const char *)stream.bytes + stream.size;
    memcpy(&crc, description + length, sizeof crc);
    if (memcmp(description, snapshot->description, length) != 0 ||
        crc != checksum(file.bytes, file.size - sizeof crc))
        return (struct mapping){0};
    cache_mark_used(snapshot->path);
    return stream;
}

enum status snapshot_save(const struct snapshot *snapshot, int stream)
{
    const size_t length = strlen(snapshot->description);
    const struct mapping saved = map_file(stream);
    const uint32_t crc =
        (uint32_t)crc32_z(checksum(saved.bytes, saved.size), (const Bytef *)snapshot->description, length);
    if (!write_all(stream, snapshot->description, length) || !write_all(stream, &crc, sizeof crc))
        return fail(STATUS_FAILED, "cannot hold the snapshot in memory: %s", strerror(errno));
    return cache_save(snapshot->path, map_file(stream), CACHE_SNAPSHOTS_BYTES);
}
