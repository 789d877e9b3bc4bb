#include "host/linux/hints.h"

#include <dirent.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/text.h"

#define MAX_MENTIONS 10U
#define THREADS      "/proc/self/task/"

enum need {
    NEED_NOTHING,
    NEED_FOLDER,
    NEED_FILE,
    NEED_KERNEL, /* a file of /dev, /proc or /sys */
    NEED_PROCESS,
};

struct hint {
    const char *path;
    enum need need;
};

typedef VECTOR(struct hint) hints;

static bool lacked_some(const struct gathering *given, const char *folder)
{
    DIR *listing = opendir(folder);
    bool lacked = false;
    for (const struct dirent *entry; listing && !lacked && (entry = readdir(listing));) {
        char *path = format_string("%s/%s", strcmp(folder, "/") == 0 ? "" : folder, entry->d_name);
        lacked =
            strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0 && !gather_has(given, path);
        free(path);
    }
    if (listing)
        closedir(listing);
    return lacked;
}

/* Our own threads have other numbers than the program's. */
static bool kernel_has(const char *path)
{
    const bool is_of_thread = strncmp(path, THREADS, strlen(THREADS)) == 0;
    char *own = is_of_thread ? format_string("/proc/thread-self%s", strchrnul(path + strlen(THREADS), '/'))
                             : format_string("%s", path);
    const bool exists = access(own, F_OK) == 0;
    free(own);
    return exists;
}

static bool is_command(const char *path)
{
    const struct mapping file = access(path, X_OK) == 0 ? map_path(path) : (struct mapping){0};
    return file.size >= SELFMAG &&
           (memcmp(file.bytes, ELFMAG, SELFMAG) == 0 || memcmp(file.bytes, "#!", 2) == 0);
}

/* A shell searches for a command without opening it. */
static enum need need_of(const struct tree_entry *missing, const struct gathering *given)
{
    struct stat status;
    const char *path = missing->path;
    if (path_is_of_kernel(path))
        return kernel_has(path) ? NEED_KERNEL : NEED_NOTHING;
    if (stat(path, &status) != 0 || (gather_has(given, path) && !lacked_some(given, path)))
        return NEED_NOTHING;
    if (!S_ISREG(status.st_mode))
        return S_ISDIR(status.st_mode) ? NEED_FOLDER : NEED_NOTHING;
    return !(missing->header.flags & TREE_OPENED) && is_command(path) ? NEED_PROCESS : NEED_FILE;
}

static bool is_in_hinted_folder(const hints *all, const struct hint *hint)
{
    for (const struct hint *other = all->items; other < all->items + all->count; other++)
        if (other != hint && other->need == NEED_FOLDER && path_lies_in(hint->path, other->path))
            return true;
    return false;
}

static void print_options(const hints *all, const struct gathering *given, const char *working_folder)
{
    const size_t length = strlen(working_folder);
    unsigned count = 0;
    for (enum need need = NEED_FOLDER; need <= NEED_FILE; need++) {
        for (const struct hint *hint = all->items; hint < all->items + all->count; hint++) {
            const char *path = hint->path;
            if (hint->need != need || is_in_hinted_folder(all, hint) || count++ >= MAX_MENTIONS)
                continue;
            const bool is_inside = length > 1 && path_lies_in(path, working_folder);
            remark(gather_has(given, path)
                       ? "the program listed %s, of which it had only a part; --file %s gives it all"
                       : "the program looked for %s, which it was not given; add --file %s",
                   path,
                   !is_inside     ? path
                   : path[length] ? path + length + 1
                                  : ".");
        }
    }
    if (count > MAX_MENTIONS)
        remark("and it looked for %u more; --file takes a folder too", count - MAX_MENTIONS);
}

/* No option helps with these, so they share a line. */
static void print_list(const hints *all, enum need need, const char *reason)
{
    char list[800];
    struct text text = text_over(list, sizeof list);
    unsigned count = 0;
    for (const struct hint *hint = all->items; hint < all->items + all->count; hint++)
        if (hint->need == need && count++ < MAX_MENTIONS)
            text_add(&text, "%s%s", count > 1 ? ", " : "", hint->path);
    if (count > MAX_MENTIONS)
        text_add(&text, " and %u more", count - MAX_MENTIONS);
    if (count)
        remark("the program looked for %s, %s", list, reason);
}

void hints_print(struct mapping whole, const struct gathering *given)
{
    hints all = {0};
    const char *working_folder = "";
    struct bytes tree = bytes_over(whole.bytes, whole.size);
    for (struct tree_entry entry; tree_next(&tree, &entry);) {
        if (entry.header.kind == TREE_WORKING_FOLDER)
            working_folder = entry.path;
        if (entry.header.kind == TREE_MISSING)
            *vector_add(&all) = (struct hint){entry.path, need_of(&entry, given)};
    }
    print_options(&all, given, working_folder);
    print_list(&all, NEED_KERNEL, "which Linux has and bareperf lacks");
    print_list(&all, NEED_PROCESS, "probably to run it, but there can be no other process");
    free(all.items);
}
