#include "host/system/files.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/alloc.h"

char *path_beside_command(const char *name)
{
    char *command = realpath("/proc/self/exe", NULL);
    char *path = format_string("%s/%s", command ? dirname(command) : ".", name);
    free(command);
    return path;
}

char *path_of_program(const char *name)
{
    const char *rest = strchr(name, '/') ? NULL : getenv("PATH");
    while (rest && *rest) {
        const int length = (int)strcspn(rest, ":");
        char *path = format_string("%.*s%s%s", length, rest, length ? "/" : "", name);
        struct stat status;
        if (access(path, X_OK) == 0 && stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
            return path;
        free(path);
        rest += length + (rest[length] == ':');
    }
    return format_string("%s", name);
}

bool write_all(int file, const void *bytes, size_t size)
{
    for (const char *rest = bytes; size;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file, rest, size));
        if (written < 0)
            return false;
        rest += written;
        size -= (size_t)written;
    }
    return true;
}

int memory_file(const void *bytes, size_t size)
{
    int file = memfd_create("bareperf", 0);
    if (file < 0 || !write_all(file, bytes, size) || lseek(file, 0, SEEK_SET) != 0)
        exit(fail(STATUS_FAILED, "cannot make a file in memory: %s", strerror(errno)));
    return file;
}

struct mapping map_file(int file)
{
    struct stat status;
    void *bytes = fstat(file, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, file, 0)
                      : MAP_FAILED;
    return bytes == MAP_FAILED ? (struct mapping){0} : (struct mapping){bytes, (size_t)status.st_size};
}

struct mapping map_path(const char *path)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return (struct mapping){0};
    struct mapping mapping = map_file(file);
    close(file);
    return mapping;
}

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0;
}

/* A disk image is mostly zeros, which a new file need not store. */
static bool write_sparse(int file, const void *bytes, size_t size)
{
    static const char zeros[4096];
    for (size_t done = 0; done < size; done += sizeof zeros) {
        const char *block = (const char *)bytes + done;
        size_t length = size - done < sizeof zeros ? size - done : sizeof zeros;
        if (memcmp(block, zeros, length) == 0 ? lseek(file, (off_t)length, SEEK_CUR) < 0
                                              : !write_all(file, block, length))
            return false;
    }
    return ftruncate(file, (off_t)size) == 0;
}

static bool write_and_close(int file, struct mapping contents, bool (*writer)(int, const void *, size_t))
{
    bool written = file >= 0 && writer(file, contents.bytes, contents.size);
    int error = errno;
    if (file >= 0 && close(file) != 0)
        return false;
    errno = error;
    return written;
}

static bool give_name(int draft, const char *name)
{
    char *unnamed = format_string("/proc/self/fd/%d", draft);
    bool named = linkat(AT_FDCWD, unnamed, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    free(unnamed);
    return named;
}

static bool replace(const char *path, struct mapping contents, int draft, mode_t mode, bool keep_old)
{
    char *fresh = format_string("%s.%d.part", path, getpid());
    char *old = format_string("%s.old", path);
    bool done = ((draft >= 0 && give_name(draft, fresh)) ||
                 write_and_close(open(fresh, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode), contents,
                                 write_sparse)) &&
                (!keep_old || rename(path, old) == 0) && rename(fresh, path) == 0;
    int error = errno;
    unlink(fresh);
    free(fresh);
    free(old);
    errno = error;
    return done;
}

static mode_t mode_for(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? status.st_mode & 0666 : 0666;
}

/* `draft` is -1, or a file with those contents. */
static enum status save(const char *path, struct mapping contents, int draft, bool keep_old)
{
    if (is_standard_output(path))
        return fflush(stdout) == 0 && write_all(STDOUT_FILENO, contents.bytes, contents.size)
                   ? STATUS_OK
                   : fail(STATUS_FAILED, "cannot write to standard output: %s", strerror(errno));
    struct stat status;
    bool exists = stat(path, &status) == 0;
    char *real = realpath(path, NULL); /* so that a link stays one */
    bool saved = exists && !S_ISREG(status.st_mode)
                     ? write_and_close(open(path, O_WRONLY | O_CLOEXEC), contents, write_all)
                     : replace(real ? real : path, contents, draft, mode_for(path), exists && keep_old);
    int error = errno;
    free(real);
    return saved ? STATUS_OK : fail(STATUS_FAILED, "cannot write %s: %s", path, strerror(error));
}

enum status save_file(const char *path, struct mapping contents, bool keep_old)
{
    return save(path, contents, -1, keep_old);
}

int draft_file(const char *path)
{
    char *copy = format_string("%s", path);
    int draft = open(dirname(copy), O_TMPFILE | O_RDWR, mode_for(path));
    free(copy);
    return draft < 0 ? memory_file(NULL, 0) : draft;
}

enum status save_draft(const char *path, int draft, bool keep_old)
{
    struct mapping contents = map_file(draft);
    if (contents.bytes)
        return save(path, contents, draft, keep_old);
    return lseek(draft, 0, SEEK_END) == 0 ? save_file(path, (struct mapping){"", 0}, keep_old)
                                          : fail(STATUS_FAILED, "there is no memory for %s", path);
}
