#include "app/linux/lookup.h"

#include <string.h>

#include "app/linux/access.h"
#include "app/linux/descriptors.h"
#include "app/linux/heap.h"

#define MAX_LINKS   40U
#define MAX_MISSING 256U

static struct {
    struct missing items[MAX_MISSING];
    size_t count;
} missing;

void lookup_open(void)
{
    missing.count = 0;
}

struct missing *lookup_note_missing(const struct inode *folder, const char *name)
{
    char path[TREE_MAX_PATH_BYTES];
    if (!folder->is_partial || (folder->is_kernels && !*name) || !node_path(folder, path))
        return NULL;
    const size_t length = strlen(path);
    struct text text = text_over(path + length, sizeof path - length);
    text_add(&text, "%s%s", *name && folder != file_system.root ? "/" : "", name);
    for (size_t i = 0; i < missing.count; i++)
        if (strcmp(missing.items[i].path, path) == 0)
            return &missing.items[i];
    char *copy = missing.count < MAX_MISSING ? heap_copy(path) : NULL;
    if (!copy)
        return NULL;
    missing.items[missing.count] = (struct missing){.path = copy};
    return &missing.items[missing.count++];
}

const struct missing *lookup_missing(size_t index)
{
    return index < missing.count ? &missing.items[index] : NULL;
}

static struct inode *step_into(struct inode *folder, const char *name)
{
    if (strcmp(name, "..") == 0)
        return folder == file_system.root ? folder : folder->parent;
    if (folder->update)
        folder->update(folder, name);
    return strcmp(name, ".") == 0 ? folder : folder_find(folder, name);
}

static struct inode *first_folder(int descriptor)
{
    const struct file *file = descriptor_file(descriptor);
    return descriptor == AT_FDCWD ? file_system.working_folder : file ? file->node : NULL;
}

long lookup_path(struct lookup *found, int descriptor, const char *path, bool follows)
{
    /* What is left of the path lies at the end, so that a link's target can go in front of it. */
    char buffer[2 * TREE_MAX_PATH_BYTES], *rest = buffer + sizeof buffer - strlen(path) - 1;
    struct inode *node = *path == '/' ? file_system.root : first_folder(descriptor);
    unsigned links = 0;
    if (!*path || !node)
        return *path ? -EBADF : -ENOENT;
    memcpy(rest, path, strlen(path) + 1);
    *found = (struct lookup){.folder = node, .name = "."};

    while (node && *(rest += strspn(rest, "/"))) {
        const size_t length = strcspn(rest, "/");
        if (node->kind != NODE_FOLDER || length >= sizeof found->name)
            return node->kind != NODE_FOLDER ? -ENOTDIR : -ENAMETOOLONG;
        *(char *)mempcpy(found->name, rest, length) = '\0';
        found->folder = node;
        found->ends_in_slash = rest[length];
        node = step_into(node, found->name);
        if (!node && rest[length + strspn(rest + length, "/")]) {
            found->missing = lookup_note_missing(found->folder, rest);
            return -ENOENT;
        }
        rest += length;
        if (!node || node->kind != NODE_LINK || (!follows && !*rest))
            continue;
        if (node->is_descriptor) {
            const struct file *file = descriptor_file((int)node->subject);
            if (!file)
                return -ENOENT;
            node = file->node;
        } else {
            if (++links > MAX_LINKS || node->size > (size_t)(rest - buffer))
                return -ELOOP;
            rest = memcpy(rest - node->size, node->target, node->size);
            node = *rest == '/' ? file_system.root : found->folder;
        }
    }
    found->node = node;
    return node && found->ends_in_slash && node->kind != NODE_FOLDER ? -ENOTDIR : 0;
}

long lookup_user_path(struct lookup *found, int folder, uintptr_t from, bool follows)
{
    char path[TREE_MAX_PATH_BYTES];
    const long error = user_read_text(path, from, sizeof path);
    return error ? error : lookup_path(found, folder, path, follows);
}

long lookup_node(struct inode **node, int folder, uintptr_t path, unsigned flags)
{
    struct lookup found;
    char first;
    if (flags & AT_EMPTY_PATH && !user_read(&first, path, 1) && !first)
        return (*node = first_folder(folder)) ? 0 : -EBADF;
    const long error = lookup_user_path(&found, folder, path, !(flags & AT_SYMLINK_NOFOLLOW));
    if (error)
        return error;
    if (!found.node)
        lookup_note_missing(found.folder, found.name);
    *node = found.node;
    return found.node ? 0 : -ENOENT;
}

long lookup_check_new(const struct lookup *found)
{
    return found->node                         ? -EEXIST
           : !found->folder->links             ? -ENOENT
           : node_permits(found->folder, W_OK) ? 0
                                               : -EACCES;
}
