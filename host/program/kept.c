#include "host/program/kept.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/system/cache.h"
#include "lib/base/bits.h"
#include "lib/object/elf.h"

#define DEBUG_FOLDER "/usr/lib/debug"

static char *path_with(const char *build_id, const char *suffix)
{
    if (!*build_id || build_id[strspn(build_id, "0123456789abcdef")])
        return NULL;
    char *name = format_string("programs/%s%s", build_id, suffix);
    char *path = path_in_cache(name);
    cache_mark_used(path);
    free(name);
    return path;
}

char *kept_path(const char *build_id)
{
    return path_with(build_id, "");
}

/* gdb's manual, "Debugging Information in Separate Files". */
char *kept_debug_path(const char *build_id)
{
    char *path = path_with(build_id, ".debug");
    if (!path || access(path, R_OK) == 0)
        return path;
    free(path);
    path = format_string(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", build_id, build_id + strnlen(build_id, 2));
    if (access(path, R_OK) == 0)
        return path;
    free(path);
    return NULL;
}

static bool is_compiled(const char *path)
{
    const char *dot = strrchr(path, '.');
    return !dot || strcmp(dot, ".o") == 0 || strcmp(dot, ".a") == 0 || strcmp(dot, ".elf") == 0;
}

/* It is noted in a file beside the copy, whose own times tell when it was last used. */
static char *build_time_path(const char *path)
{
    return format_string("%s.built", path);
}

struct timespec kept_build_time(const char *copy)
{
    char *path = build_time_path(copy);
    const struct mapping note = map_path(path);
    cache_mark_used(path);
    free(path);
    return note.size == sizeof(struct timespec) ? *(const struct timespec *)note.bytes : (struct timespec){0};
}

static enum status keep_build_time(int file, const char *const *inputs, const char *copy)
{
    struct stat earliest = {0}, input;
    fstat(file, &earliest);
    for (const char *const *name = inputs; *name; name++)
        if (is_compiled(*name) && stat(*name, &input) == 0 && input.st_mtim.tv_sec <= earliest.st_mtim.tv_sec)
            earliest = input;
    char *path = build_time_path(copy);
    const enum status status =
        save_file(path, (struct mapping){&earliest.st_mtim, sizeof earliest.st_mtim}, false);
    free(path);
    return status;
}

static enum status keep_copy(const char *path, struct mapping file)
{
    const struct mapping earlier = map_path(path);
    const bool is_kept =
        earlier.bytes && earlier.size == file.size && memcmp(earlier.bytes, file.bytes, file.size) == 0;
    return is_kept ? STATUS_OK : cache_save(path, file, CACHE_PROGRAMS_BYTES);
}

/* The section has a file's name, and at the next multiple of 4 that file's CRC. */
static void keep_debug_link(const struct elf *elf, const char *path, const char *build_id)
{
    static const char *const places[][2] = {{"", ""}, {"", "/.debug"}, {DEBUG_FOLDER, ""}};
    const Elf64_Shdr *section = elf_find_named(elf, ".gnu_debuglink");
    const char *name = section ? elf_string(elf, section->sh_offset) : NULL;
    char *copy = format_string("%s", path), *kept = path_with(build_id, ".debug");
    const char *folder = dirname(copy);
    for (size_t i = 0; name && i < LENGTH(places); i++) {
        char *candidate = format_string("%s%s%s/%s", places[i][0], folder, places[i][1], name);
        const struct mapping file = map_path(candidate);
        const uint64_t crc = bytes_field(bytes_over(elf->bytes, elf->size),
                                         section->sh_offset + align_up(strlen(name) + 1, 4), 4);
        if (file.bytes && capture_crc(file.bytes, file.size) == crc)
            keep_copy(kept, file);
        free(candidate);
    }
    free(kept);
    free(copy);
}

char *kept_find_debug(const struct elf *elf, const char *path)
{
    char build_id[BUILD_ID_TEXT_SIZE];
    elf_identify(elf, build_id);
    keep_debug_link(elf, path, build_id);
    return kept_debug_path(build_id);
}

static bool is_wanted(const struct profile *profile, const char *build_id)
{
    for (size_t i = 0; profile && i < profile->images.count; i++)
        if (strcmp(profile->images.items[i].build_id, build_id) == 0)
            return true;
    return !profile;
}

/* `source` is its path, or NULL if it has none. */
static void keep(int descriptor, const char *source, const char *const *inputs, const struct profile *profile)
{
    struct elf elf;
    char build_id[BUILD_ID_TEXT_SIZE] = "";
    const struct mapping file = map_file(descriptor);
    if (file.bytes && elf_open(&elf, file.bytes, file.size))
        elf_identify(&elf, build_id);
    char *path = is_wanted(profile, build_id) ? kept_path(build_id) : NULL;
    if (path &&
        (keep_copy(path, file) != STATUS_OK || keep_build_time(descriptor, inputs, path) != STATUS_OK))
        remark("the capture is whole, but a report by line will need --symbols");
    else if (path && source)
        keep_debug_link(&elf, source, build_id);
    if (file.bytes)
        munmap((void *)file.bytes, file.size);
    free(path);
}

void kept_add(const struct built_program *program, const struct profile *profile)
{
    if (program->file >= 0)
        keep(program->file, NULL, program->inputs, NULL);
    for (size_t i = 0; i < program->gathering.files.count; i++) {
        const char *path = program->gathering.files.items[i];
        const int file = open(path, O_RDONLY | O_CLOEXEC);
        if (file < 0)
            continue;
        keep(file, path, (const char *[]){NULL}, profile);
        close(file);
    }
}
