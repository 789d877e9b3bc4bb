#include "host/linux/gather.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <libgen.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/linux/libraries.h"
#include "host/targets/qemu.h"
#include "lib/base/bits.h"
#include "lib/base/scale.h"
#include "lib/job/link.h"

#define MAX_LINKS    40U
#define LIBRARY_PATH "LD_LIBRARY_PATH="

static void to_stream(void *out, const char *bytes, size_t size)
{
    fwrite(bytes, 1, size, out);
}

static int by_text(const void *left, const void *right)
{
    return strcmp(left, right);
}

bool gather_has(const struct gathering *gathering, const char *path)
{
    return tfind(path, &gathering->added, by_text);
}

bool path_lies_in(const char *path, const char *folder)
{
    const size_t length = strcmp(folder, "/") == 0 ? 0 : strlen(folder);
    return strncmp(path, folder, length) == 0 && (!path[length] || path[length] == '/');
}

bool path_is_of_kernel(const char *path)
{
    return path_lies_in(path, "/proc") || path_lies_in(path, "/sys") ||
           (path_lies_in(path, "/dev") && strcmp(path, "/dev") != 0 && !path_lies_in(path, "/dev/shm"));
}

static bool is_whole(const struct gathering *gathering, const char *folder)
{
    for (size_t i = 0; i < gathering->wholes.count; i++)
        if (path_lies_in(folder, gathering->wholes.items[i]))
            return true;
    return false;
}

static bool has_room(struct gathering *gathering, const char *path, uint64_t size)
{
    if (gathering->status == STATUS_OK && (uint64_t)ftello(gathering->out) + size > gathering->most_bytes)
        gathering->status =
            fail(STATUS_BAD_INPUT,
                 "with %s, the program's files take more than %lu MiB, and must all be in the target's "
                 "memory%s",
                 path, gathering->most_bytes >> 20, gathering->is_for_stick ? "" : MEMORY_ADVICE);
    errno = EFBIG;
    return gathering->status == STATUS_OK;
}

/* `path` has no links, but may be one. Its folder has been added. */
static bool add_entry(struct gathering *gathering, const char *path, const struct stat *status,
                      uint32_t flags)
{
    char target[TREE_MAX_PATH_BYTES] = "";
    struct mapping contents = {0};
    if (gather_has(gathering, path))
        return true;
    if (S_ISLNK(status->st_mode)) {
        if (readlink(path, target, sizeof target - 1) <= 0)
            return false;
        contents = (struct mapping){target, strlen(target) + 1};
    } else if (S_ISREG(status->st_mode)) {
        if (access(path, R_OK) != 0 || !has_room(gathering, path, (uint64_t)status->st_size) ||
            (status->st_size && !(contents = map_path(path)).bytes))
            return false;
    } else if (!S_ISDIR(status->st_mode)) {
        errno = EINVAL;
        return false;
    }
    const struct tree_header header = {
        .kind = S_ISDIR(status->st_mode)   ? TREE_FOLDER
                : S_ISREG(status->st_mode) ? TREE_FILE
                                           : TREE_LINK,
        .flags = S_ISREG(status->st_mode)    ? flags
                 : is_whole(gathering, path) ? TREE_WHOLE
                                             : 0,
        .mode = status->st_mode & 07777,
        .owner = status->st_uid,
        .group = status->st_gid,
        .modified_ns =
            (int64_t)((uint64_t)status->st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status->st_mtim.tv_nsec),
        .size = contents.size,
    };
    tree_put(&(struct tree_entry){header, path, contents.bytes}, to_stream, gathering->out);
    char *copy = format_string("%s", path);
    tsearch(copy, &gathering->added, by_text);
    if (header.kind == TREE_FILE)
        *vector_add(&gathering->files) = copy;
    if (header.kind == TREE_FILE && contents.size)
        munmap((void *)contents.bytes, contents.size);
    return true;
}

/* Takes the next part of `rest` onto `resolved`, as the kernel would. */
static bool step(struct gathering *gathering, char *resolved, char **rest, uint32_t flags, bool *is_new)
{
    struct stat status;
    char *name = *rest + strspn(*rest, "/"), *after = strchrnul(name, '/');
    const size_t length = strlen(resolved);
    char target[TREE_MAX_PATH_BYTES] = "";
    if ((size_t)snprintf(resolved + length, TREE_MAX_PATH_BYTES - length, "/%.*s", (int)(after - name),
                         name) >= TREE_MAX_PATH_BYTES - length)
        return false;
    if (strcmp(resolved + length, "/..") == 0 || strcmp(resolved + length, "/.") == 0 || after == name) {
        resolved[length] = '\0';
        if (after - name == 2 && length)
            *strrchr(resolved, '/') = '\0';
    } else {
        *is_new = !gather_has(gathering, resolved);
        errno = EPERM;
        if (path_is_of_kernel(resolved) || lstat(resolved, &status) != 0 ||
            !add_entry(gathering, resolved, &status, flags))
            return false;
        if (S_ISLNK(status.st_mode) && readlink(resolved, target, sizeof target - 1) > 0)
            resolved[*target == '/' ? 0 : length] = '\0';
    }
    char *next = format_string("%s%s", target, after);
    free(*rest);
    *rest = next;
    return true;
}

char *gather_path(struct gathering *gathering, const char *path, uint32_t flags, bool *is_new)
{
    char resolved[TREE_MAX_PATH_BYTES] = "";
    struct stat status;
    /* That also refuses a loop of links. */
    if (stat(path, &status) != 0)
        return NULL;
    char *rest = format_string("%s/%s", *path == '/' ? "" : gathering->working_folder, path);
    bool found = true;
    for (unsigned steps = 0; found && *rest; steps++)
        found = steps < MAX_LINKS * TREE_MAX_PATH_BYTES && step(gathering, resolved, &rest, flags, is_new);
    free(rest);
    return found ? format_string("%s", *resolved ? resolved : "/") : NULL;
}

static bool add_path(struct gathering *gathering, const char *path)
{
    char *resolved = gather_path(gathering, path, 0, &(bool){false});
    const bool added = resolved;
    free(resolved);
    return added;
}

static int by_name(const FTSENT **left, const FTSENT **right)
{
    return strcmp((*left)->fts_name, (*right)->fts_name);
}

/* A link in it is added as a link, so nothing from outside the folder comes along. */
static void add_contents(struct gathering *gathering, char *folder)
{
    FTS *walk = fts_open((char *[]){folder, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, by_name);
    for (FTSENT *entry; walk && gathering->status == STATUS_OK && (entry = fts_read(walk));) {
        const unsigned kind = entry->fts_info;
        if (kind == FTS_DP || kind == FTS_DEFAULT)
            continue;
        errno = entry->fts_pathlen < TREE_MAX_PATH_BYTES ? entry->fts_errno : ENAMETOOLONG;
        if (path_is_of_kernel(entry->fts_path)) {
            fts_set(walk, entry, FTS_SKIP);
        } else if ((kind != FTS_D && kind != FTS_F && kind != FTS_SL) ||
                   entry->fts_pathlen >= TREE_MAX_PATH_BYTES ||
                   !add_entry(gathering, entry->fts_path, entry->fts_statp, 0)) {
            if (gathering->status == STATUS_OK)
                remark("left out %s: %s", entry->fts_path, strerror(errno));
            fts_set(walk, entry, FTS_SKIP);
        }
    }
    if (walk)
        fts_close(walk);
}

static void add_given(struct gathering *gathering, const char *path)
{
    char *resolved = gather_path(gathering, path, 0, &(bool){false});
    if (resolved)
        add_contents(gathering, resolved);
    else if (gathering->status == STATUS_OK)
        gathering->status = fail(STATUS_BAD_INPUT, "--file cannot take %s: %s", path,
                                 errno == EINVAL  ? "it is neither a regular file nor a folder"
                                 : errno == EPERM ? "the target has its own /dev, /proc and /sys"
                                                  : strerror(errno));
    free(resolved);
}

static void put_text(const struct gathering *gathering, enum tree_kind kind, const char *path,
                     const char *text, size_t size)
{
    tree_put(&(struct tree_entry){{.kind = kind, .size = size}, path, (const uint8_t *)text}, to_stream,
             gathering->out);
}

/* The N of /dev/fd/N, which is what a shell makes of <(COMMAND). NULL for a standard stream or any other
 * path. */
static const char *descriptor_in(const char *path)
{
    const char *slash = strrchr(path, '/');
    if (!path_lies_in(path, "/dev/fd") && !path_lies_in(path, "/proc/self/fd"))
        return NULL;
    char *end;
    const unsigned long number = strtoul(slash + 1, &end, 10);
    return !*end && number > STDERR_FILENO && number < TREE_MAX_DESCRIPTORS ? slash + 1 : NULL;
}

/* Copies all that comes through a pipe to a memory file. */
static int drain(struct gathering *gathering, const char *path, int pipe)
{
    char bytes[1 << 16];
    const int copy = memory_file(NULL, 0);
    uint64_t total = 0;
    for (ssize_t size; (size = read(pipe, bytes, sizeof bytes)) && has_room(gathering, path, total);
         total += (uint64_t)size) {
        if (size < 0 || !write_all(copy, bytes, (size_t)size)) {
            gathering->status = fail(STATUS_FAILED, "cannot read %s: %s", path, strerror(errno));
            break;
        }
    }
    return copy;
}

static void add_descriptor(struct gathering *gathering, const char *path, const char *number)
{
    struct stat status;
    const int descriptor = (int)strtoul(number, NULL, 10);
    if (gather_has(gathering, number) || fstat(descriptor, &status) != 0)
        return;
    tsearch(format_string("%s", number), &gathering->added, by_text);
    if ((fcntl(descriptor, F_GETFL) & O_ACCMODE) != O_RDONLY ||
        (!S_ISFIFO(status.st_mode) && !S_ISREG(status.st_mode))) {
        remark("left out %s: only a pipe or a file that is open just for reading can be given", path);
        return;
    }
    const int file = S_ISFIFO(status.st_mode) ? drain(gathering, path, descriptor) : dup(descriptor);
    const struct mapping contents = map_file(file);
    if (has_room(gathering, path, contents.size))
        put_text(gathering, TREE_DESCRIPTOR, number, contents.bytes, contents.size);
    if (contents.bytes)
        munmap((void *)contents.bytes, contents.size);
    close(file);
}

/* It may also be where a file is to be written, which needs its folder. */
static void add_argument(struct gathering *gathering, const char *argument)
{
    char *copy = format_string("%s", argument);
    const char *number = descriptor_in(argument);
    if (number) {
        add_descriptor(gathering, argument, number);
    } else if (*argument && !add_path(gathering, argument) && strchr(argument, '/')) {
        struct stat status;
        const char *folder = dirname(copy);
        if (stat(folder, &status) == 0 && S_ISDIR(status.st_mode))
            add_path(gathering, folder);
    }
    free(copy);
}

static void add_arguments(struct gathering *gathering, char *const *words)
{
    for (; *words; words++) {
        const char *equals = strchr(*words, '=');
        add_argument(gathering, *words);
        if (equals)
            add_argument(gathering, equals + 1);
    }
}

static void add_variable(struct gathering *gathering, const char *given)
{
    const char *value = strchr(given, '=') ? NULL : getenv(given);
    if (*given == '=' || (!value && !strchr(given, '='))) {
        gathering->status =
            fail(STATUS_BAD_INPUT, "--env takes NAME=VALUE, or the NAME of a variable that is set; not '%s'",
                 given);
        return;
    }
    char *variable = format_string("%s%s%s", given, value ? "=" : "", value ? value : "");
    put_text(gathering, TREE_VARIABLE, "", variable, strlen(variable) + 1);
    if (strncmp(variable, LIBRARY_PATH, strlen(LIBRARY_PATH)) == 0)
        gathering->library_path = value ? value : given + strlen(LIBRARY_PATH);
    free(variable);
}

static void add_program(struct gathering *gathering, const char *path, const char *name)
{
    struct rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    const struct tree_process process = {getuid(), getgid(), stack.rlim_cur};
    char *resolved = gather_path(gathering, path, 0, &(bool){false});
    if (!resolved) {
        if (gathering->status == STATUS_OK)
            gathering->status = fail(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
        return;
    }
    const size_t size = sizeof process + strlen(name) + 1;
    char *data = allocate(size, 1);
    memcpy(mempcpy(data, &process, sizeof process), name, size - sizeof process);
    put_text(gathering, TREE_PROGRAM, resolved, data, size);
    libraries_add_for_program(gathering, resolved);
    free(data);
    free(resolved);
}

static void add_all(struct gathering *gathering, const struct settings *settings, const char *path)
{
    const struct process_settings *process = &settings->process;
    struct stat root;
    for (unsigned i = 0; i < process->files.count; i++)
        if ((*vector_add(&gathering->wholes) = realpath(process->files.items[i], NULL)) == NULL)
            gathering->wholes.count--;
    if (stat("/", &root) != 0 || !add_entry(gathering, "/", &root, 0) || !add_path(gathering, ".")) {
        gathering->status = fail(STATUS_BAD_INPUT, "a Linux program cannot run in %s: %s",
                                 gathering->working_folder, strerror(errno));
        return;
    }
    put_text(gathering, TREE_WORKING_FOLDER, gathering->working_folder, NULL, 0);
    for (unsigned i = 0; i < process->variables.count; i++)
        add_variable(gathering, process->variables.items[i]);
    add_program(gathering, path, settings->operands[0]);

    const size_t first = gathering->files.count;
    for (unsigned i = 0; i < process->files.count; i++)
        add_given(gathering, process->files.items[i]);
    for (size_t i = first, end = gathering->files.count; i < end; i++)
        libraries_add_for_plugin(gathering, gathering->files.items[i]);
    add_arguments(gathering, settings->operands + 1);
    tree_put_end(to_stream, gathering->out);
}

enum status gather_job(struct gathering *gathering, const struct settings *settings, const char *path,
                       int *file)
{
    /* How much a real machine has is not known here. This bound only stops a mistake such as `--file /`. */
    const uint64_t usual_bytes = settings->image ? BIT64(31) : DEFAULT_MEMORY_BYTES;
    const uint64_t most_bytes = settings->guest.memory_bytes ? settings->guest.memory_bytes : usual_bytes;
    *file = memory_file(NULL, 0);
    *gathering = (struct gathering){.out = fdopen(dup(*file), "w"),
                                    .working_folder = getcwd(NULL, 0),
                                    .most_bytes = most_bytes,
                                    .is_for_stick = settings->image};
    if (!gathering->out || !gathering->working_folder)
        return fail(STATUS_FAILED, "cannot gather the program's files: %s", strerror(errno));
    add_all(gathering, settings, path);
    const bool failed = ferror(gathering->out);
    if ((fclose(gathering->out) != 0 || failed) && gathering->status == STATUS_OK)
        return fail(STATUS_FAILED, "there is no memory for the program's files");
    return gathering->status;
}

void gather_free(struct gathering *gathering)
{
    tdestroy(gathering->added, free);
    for (size_t i = 0; i < gathering->wholes.count; i++)
        free(gathering->wholes.items[i]);
    free(gathering->wholes.items);
    free(gathering->files.items);
    free(gathering->working_folder);
    free(gathering->program_rpath);
    free(gathering->system_path);
}

int gather_leave_out(struct mapping whole, const uint64_t *held, size_t count)
{
    const int file = memory_file(NULL, 0);
    FILE *out = fdopen(dup(file), "w");
    struct bytes tree = bytes_over(whole.bytes, whole.size);
    for (struct tree_entry entry; tree_next(&tree, &entry);) {
        struct tree_header *header = &entry.header;
        header->library_id = header->flags & TREE_LIBRARY ? link_base_id(entry.data, header->size) : 0;
        for (size_t i = 0; header->library_id && i < count; i++)
            header->flags |= held[i] == header->library_id ? TREE_HELD : 0;
        header->size = header->flags & TREE_HELD ? 0 : header->size;
        tree_put(&entry, to_stream, out);
    }
    tree_put_end(to_stream, out);
    fclose(out);
    return file;
}
