#include "host/linux/results.h"

#include <errno.h>
#include <fcntl.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/linux/hints.h"
#include "lib/base/scale.h"

struct results {
    const char *working_folder;
    char *folder; /* without links */
    void *saved;  /* a tsearch() tree of the names in it */
    void *inputs; /* another, of the paths that the program read */
    unsigned files;
    enum status status;
};

enum status results_check_folder(const char *folder)
{
    struct stat status;
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        return fail(STATUS_BAD_INPUT, "cannot make %s: %s", folder, strerror(errno));
    if (stat(folder, &status) != 0 || !S_ISDIR(status.st_mode) || access(folder, W_OK | X_OK) != 0)
        return fail(STATUS_BAD_INPUT, "--out needs a folder that can be written, and %s is none", folder);
    return STATUS_OK;
}

/* What lies in the working folder keeps its relative name. Anything else keeps its whole path. */
static const char *relative_name(const struct results *results, const char *path)
{
    const size_t length = strlen(results->working_folder);
    const bool is_inside = strncmp(path, results->working_folder, length) == 0 && path[length] == '/';
    return is_inside ? path + length + 1 : path + (*path == '/');
}

static bool is_plain(const char *name)
{
    return *name && strcmp(name, ".") != 0 && strcmp(name, "..") != 0;
}

/* Opens the folder that has the last part of `*name`, and leaves that part in it. No link is followed. -1 on
 * failure. */
static int open_parent(const struct results *results, char **name)
{
    int folder = open(results->folder, O_DIRECTORY | O_CLOEXEC);
    while (folder >= 0) {
        char *rest = *name;
        const char *part = strsep(&rest, "/");
        if (is_plain(part) && !rest)
            break;
        errno = EINVAL;
        const bool exists = is_plain(part) && (mkdirat(folder, part, 0777) == 0 || errno == EEXIST);
        const int inner = exists ? openat(folder, part, O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : -1,
                  error = errno;
        close(folder);
        errno = error;
        folder = inner;
        *name = rest;
    }
    return folder;
}

/* By way of a new file, so that a link of either kind in its place leads nowhere else. */
static bool replace_file(int folder, const char *name, const struct tree_entry *entry)
{
    const uint64_t modified_ns = (uint64_t)entry->header.modified_ns;
    const struct timespec times[] = {
        {.tv_nsec = UTIME_OMIT},
        {(time_t)(modified_ns / NS_PER_SECOND), (long)(modified_ns % NS_PER_SECOND)}};
    char *draft = format_string(".bareperf.%d.part", getpid());
    const int file =
        openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (entry->header.mode & 0777) | 0600);
    const bool is_written =
        file >= 0 && write_all(file, entry->data, entry->header.size) && futimens(file, times) == 0;
    const bool is_saved =
        file >= 0 && close(file) == 0 && is_written && renameat(folder, draft, folder, name) == 0;
    const int error = errno;
    if (file >= 0 && !is_saved)
        unlinkat(folder, draft, 0);
    free(draft);
    errno = error;
    return is_saved;
}

static int by_text(const void *left, const void *right)
{
    return strcmp(left, right);
}

static char *place_of(const struct results *results, const char *name)
{
    return format_string("%s/%s", strcmp(results->folder, "/") == 0 ? "" : results->folder, name);
}

static bool is_standard_input(const char *path)
{
    struct stat file, input;
    return lstat(path, &file) == 0 && fstat(STDIN_FILENO, &input) == 0 && file.st_dev == input.st_dev &&
           file.st_ino == input.st_ino;
}

/* Returns why not, or NULL. */
static const char *save(struct results *results, const struct tree_entry *entry, char *name)
{
    char *place = place_of(results, name);
    const bool is_file = entry->header.kind == TREE_FILE;
    const bool is_input = is_file && (tfind(place, &results->inputs, by_text) || is_standard_input(place));
    const bool is_taken = is_file && *(char **)tsearch(place, &results->saved, by_text) != place;
    if (!is_file || is_taken)
        free(place);
    if (is_input || is_taken)
        return is_input ? "it would replace one of the program's inputs"
                        : "another of its files has that name there";
    const int folder = open_parent(results, &name);
    const bool is_saved = folder >= 0 && (is_file ? replace_file(folder, name, entry)
                                                  : mkdirat(folder, name, 0777) == 0 || errno == EEXIST);
    const char *problem = is_saved ? NULL : strerror(errno);
    if (folder >= 0)
        close(folder);
    results->files += is_saved && is_file;
    return problem;
}

/* A file that cannot have its own name gets one that nothing has, at the top of the folder. */
static void save_aside(struct results *results, const struct tree_entry *entry)
{
    bool is_free = false;
    for (unsigned number = 1; !is_free; number++) {
        struct stat status;
        char *name = format_string("%.200s.new%u", basename(entry->path), number),
             *place = place_of(results, name);
        is_free = lstat(place, &status) != 0;
        if (is_free && !save(results, entry, name))
            remark("saved it as %s instead", place);
        free(place);
        free(name);
    }
}

static void take(struct results *results, const struct tree_entry *entry)
{
    const enum tree_kind kind = (enum tree_kind)entry->header.kind;
    if (kind == TREE_WORKING_FOLDER)
        results->working_folder = entry->path;
    if (kind == TREE_READ && !tfind(entry->path, &results->inputs, by_text))
        tsearch(format_string("%s", entry->path), &results->inputs, by_text);
    if (kind == TREE_LINK && results->folder)
        remark("discarded the symbolic link %s, which could lead out of the folder", entry->path);
    if ((kind != TREE_FILE && kind != TREE_FOLDER) || !results->folder)
        return;
    char *name = format_string("%s", relative_name(results, entry->path));
    const char *problem = save(results, entry, name);
    if (problem)
        results->status =
            fail(STATUS_FAILED, "cannot save %s in %s: %s", entry->path, results->folder, problem);
    if (problem && kind == TREE_FILE)
        save_aside(results, entry);
    free(name);
}

enum status results_take(struct mapping whole, const char *folder, const struct gathering *given)
{
    struct results results = {.working_folder = ""};
    struct bytes tree = bytes_over(whole.bytes, whole.size);
    if (folder && !(results.folder = realpath(folder, NULL)))
        return fail(STATUS_FAILED, "cannot write in %s: %s", folder, strerror(errno));
    hints_print(whole, given);
    for (struct tree_entry entry; tree_next(&tree, &entry);)
        take(&results, &entry);
    if (results.files)
        remark("wrote %u file%s in %s", results.files, results.files > 1 ? "s" : "", folder);
    if (tree.overrun && folder)
        results.status = fail(STATUS_FAILED, "not all that the program wrote has come back");
    tdestroy(results.saved, free);
    tdestroy(results.inputs, free);
    free(results.folder);
    return results.status;
}
