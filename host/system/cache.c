#include "host/system/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/scale.h"
#include "lib/util/alloc.h"

char *path_in_cache(const char *name)
{
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *path = cache && *cache == '/'
                     ? format_string("%s/bareperf/%s", cache, name)
                     : format_string("%s/.cache/bareperf/%s", home ? home : "/nonexistent", name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    return path;
}

void cache_mark_used(const char *path)
{
    utimensat(AT_FDCWD, path, NULL, 0);
}

struct cached_file {
    char *name;
    uint64_t size, used_ns;
};

static int newest_first(const void *left, const void *right)
{
    const struct cached_file *a = left, *b = right;
    return (a->used_ns < b->used_ns) - (a->used_ns > b->used_ns);
}

/* The newest file stays whatever its size. A run that has a deleted file open still reads it whole. */
static void trim(DIR *folder, uint64_t bound)
{
    VECTOR(struct cached_file) files = {0};
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISREG(status.st_mode))
            *vector_add(&files) = (struct cached_file){
                format_string("%s", entry->d_name), (uint64_t)status.st_size,
                (uint64_t)status.st_mtim.tv_sec * NS_PER_SECOND + (uint64_t)status.st_mtim.tv_nsec};
    if (files.count)
        qsort(files.items, files.count, sizeof *files.items, newest_first);
    uint64_t total = 0;
    for (size_t i = 0; i < files.count; i++) {
        total += files.items[i].size;
        if (i && total > bound)
            unlinkat(dirfd(folder), files.items[i].name, 0);
        free(files.items[i].name);
    }
    free(files.items);
}

enum status cache_save(const char *path, struct mapping contents, uint64_t bound)
{
    char *copy = format_string("%s", path);
    const char *name = dirname(copy);
    DIR *folder = access(name, W_OK) == 0 ? opendir(name) : NULL;
    const enum status status = folder ? save_file(path, contents, false) : STATUS_FAILED;
    if (folder) {
        trim(folder, bound);
        closedir(folder);
    } else {
        remark("the cache's folder %s cannot be made, or is not writable", name);
    }
    free(copy);
    return status;
}
