/* Opening, making, removing and renaming. */
#include <string.h>

#include "app/linux/access.h"
#include "app/linux/calls.h"
#include "app/linux/descriptors.h"
#include "app/linux/lookup.h"
#include "app/linux/memory.h"
#include "app/linux/system_files.h"

#define RENAME_NOREPLACE 1U
#define MFD_CLOEXEC      1U

static struct inode *new_node(enum node_kind kind, uint32_t mode)
{
    return node_create(kind, mode & ~file_system.umask);
}

static long add_name(const struct lookup *found, struct inode *node)
{
    if (!node || !folder_add(found->folder, found->name, node))
        return -ENOSPC;
    node_note_change(found->folder);
    return 0;
}

static void remove_name(const struct lookup *found)
{
    folder_remove(found->folder, found->name);
    node_note_change(found->folder);
}

static void note_opened(struct missing *missing)
{
    if (missing)
        missing->was_opened = true;
}

static long open_new(const struct lookup *found, unsigned flags, uint32_t mode)
{
    if (!(flags & O_CREAT) || !(flags & (O_TRUNC | O_EXCL)))
        note_opened(lookup_note_missing(found->folder, found->name));
    long error = !(flags & O_CREAT) ? -ENOENT : found->ends_in_slash ? -EISDIR : lookup_check_new(found);
    struct inode *node = error ? NULL : new_node(NODE_FILE, mode);
    if (error || (error = add_name(found, node)))
        return error;
    return descriptor_add(node, flags);
}

static long open_existing(struct inode *node, unsigned flags, uint32_t mode)
{
    const unsigned access = flags & O_ACCMODE;
    const unsigned wanted =
        (access != O_WRONLY ? R_OK : 0U) | (access != O_RDONLY || flags & O_TRUNC ? W_OK : 0U);
    if (flags & O_DIRECTORY && node->kind != NODE_FOLDER)
        return -ENOTDIR;
    if (flags & O_PATH)
        return descriptor_add(node, flags);
    if (flags & O_TMPFILE)
        return wanted & W_OK ? descriptor_add(new_node(NODE_FILE, mode), flags) : -EINVAL;
    if (node->kind == NODE_LINK)
        return -ELOOP;
    if (node->kind > NODE_PIPE)
        return -ENXIO;
    if (node->kind == NODE_FOLDER && (wanted & W_OK || flags & O_CREAT))
        return -EISDIR;
    if (!node_permits(node, wanted) ||
        (node->kind == NODE_GENERATED && wanted & W_OK && !node->is_thread_name) ||
        (node->kind == NODE_STREAM && wanted & (node->stream ? R_OK : W_OK)))
        return -EACCES;
    if (node->kind == NODE_FILE && flags & O_TRUNC)
        memory_truncate(node, 0);
    return descriptor_add(node->kind == NODE_GENERATED ? system_file_generate(node) : node, flags);
}

static long sys_openat(int folder, uintptr_t path, unsigned flags, uint32_t mode)
{
    struct lookup found;
    found.missing = NULL;
    flags = flags & O_PATH ? flags & (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : flags | O_LARGEFILE;
    const bool is_exclusive = flags & O_CREAT && flags & O_EXCL;
    const long error = lookup_user_path(&found, folder, path, !is_exclusive && !(flags & O_NOFOLLOW));
    note_opened(found.missing);
    if (error)
        return error;
    return !found.node    ? open_new(&found, flags, mode)
           : is_exclusive ? -EEXIST
                          : open_existing(found.node, flags, mode);
}

static long sys_open(uintptr_t path, unsigned flags, uint32_t mode)
{
    return sys_openat(AT_FDCWD, path, flags, mode);
}

static long sys_creat(uintptr_t path, uint32_t mode)
{
    return sys_open(path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}

static long sys_memfd_create(uintptr_t name, unsigned flags)
{
    char text[MAX_NAME_BYTES];
    const long error = user_read_text(text, name, sizeof text);
    if (error)
        return error == -EFAULT ? error : -EINVAL;
    return descriptor_add(node_create(NODE_FILE, 0777),
                          O_RDWR | O_LARGEFILE | (flags & MFD_CLOEXEC ? O_CLOEXEC : 0));
}

static long find_new(struct lookup *found, int folder, uintptr_t path)
{
    const long error = lookup_user_path(found, folder, path, false);
    return error ? error : lookup_check_new(found);
}

static long sys_mkdirat(int folder, uintptr_t path, uint32_t mode)
{
    struct lookup found;
    const long error = find_new(&found, folder, path);
    return error ? error : add_name(&found, new_node(NODE_FOLDER, mode));
}

static long sys_mkdir(uintptr_t path, uint32_t mode)
{
    return sys_mkdirat(AT_FDCWD, path, mode);
}

static long sys_symlinkat(uintptr_t from, int folder, uintptr_t path)
{
    char target[TREE_MAX_PATH_BYTES];
    struct lookup found;
    long error = user_read_text(target, from, sizeof target);
    if (error || (error = *target ? find_new(&found, folder, path) : -ENOENT))
        return error;
    return add_name(&found, node_create_link(target));
}

static long sys_symlink(uintptr_t target, uintptr_t path)
{
    return sys_symlinkat(target, AT_FDCWD, path);
}

static long sys_linkat(int old_folder, uintptr_t old_path, int folder, uintptr_t path, unsigned flags)
{
    struct inode *node;
    struct lookup found;
    long error = lookup_node(&node, old_folder, old_path,
                             (flags & AT_EMPTY_PATH) | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW));
    if (error || (error = find_new(&found, folder, path)))
        return error;
    return node->kind == NODE_FILE || node->kind == NODE_LINK ? add_name(&found, node) : -EPERM;
}

static long sys_link(uintptr_t old_path, uintptr_t path)
{
    return sys_linkat(AT_FDCWD, old_path, AT_FDCWD, path, 0);
}

static bool has_own_name(const struct lookup *found)
{
    return folder_find(found->folder, found->name) == found->node && strcmp(found->name, "..") != 0;
}

/* Whether the name may go, where a folder or else anything but one is expected. */
static long check_removal(const struct lookup *found, bool is_folder)
{
    if (!node_permits(found->folder, W_OK))
        return -EACCES;
    if ((found->node->kind == NODE_FOLDER) != is_folder)
        return is_folder ? -ENOTDIR : -EISDIR;
    return found->node->entry_count ? -ENOTEMPTY : has_own_name(found) ? 0 : -EINVAL;
}

static long sys_unlinkat(int folder, uintptr_t path, unsigned flags)
{
    struct lookup found;
    long error = flags & ~(unsigned)AT_REMOVEDIR ? -EINVAL : lookup_user_path(&found, folder, path, false);
    if (error || (error = found.node ? check_removal(&found, flags) : -ENOENT))
        return error;
    remove_name(&found);
    return 0;
}

static long sys_unlink(uintptr_t path)
{
    return sys_unlinkat(AT_FDCWD, path, 0);
}

static long sys_rmdir(uintptr_t path)
{
    return sys_unlinkat(AT_FDCWD, path, AT_REMOVEDIR);
}

static long check_rename(const struct lookup *from, const struct lookup *to, unsigned flags)
{
    if (!from->node)
        return -ENOENT;
    if (!has_own_name(from) || !has_own_name(to))
        return -EBUSY;
    if (to->node && flags & RENAME_NOREPLACE)
        return -EEXIST;
    for (const struct inode *above = to->folder; above; above = above->parent)
        if (above == from->node)
            return -EINVAL;
    if (from->node == to->node || !node_permits(from->folder, W_OK))
        return from->node == to->node ? 0 : -EACCES;
    return to->node ? check_removal(to, from->node->kind == NODE_FOLDER) : lookup_check_new(to);
}

static long sys_renameat2(int old_folder, uintptr_t old_path, int folder, uintptr_t path, unsigned flags)
{
    struct lookup from, to;
    long error = flags & ~RENAME_NOREPLACE ? -EINVAL : lookup_user_path(&from, old_folder, old_path, false);
    if (error || (error = lookup_user_path(&to, folder, path, false)) ||
        (error = check_rename(&from, &to, flags)) || from.node == to.node)
        return error;
    if (to.node)
        remove_name(&to);
    if (!(error = add_name(&to, from.node)))
        remove_name(&from);
    return error;
}

static long sys_renameat(int old_folder, uintptr_t old_path, int folder, uintptr_t path)
{
    return sys_renameat2(old_folder, old_path, folder, path, 0);
}

static long sys_rename(uintptr_t old_path, uintptr_t path)
{
    return sys_renameat2(AT_FDCWD, old_path, AT_FDCWD, path, 0);
}

static long enter(struct inode *node)
{
    if (node->kind != NODE_FOLDER)
        return -ENOTDIR;
    node_hold(node);
    node_release(file_system.working_folder);
    file_system.working_folder = node;
    return 0;
}

static long sys_chdir(uintptr_t path)
{
    struct inode *node;
    const long error = lookup_node(&node, AT_FDCWD, path, 0);
    return error ? error : enter(node);
}

static long sys_fchdir(int descriptor)
{
    const struct file *file = descriptor_file(descriptor);
    return file ? enter(file->node) : -EBADF;
}

static long sys_getcwd(uintptr_t to, size_t capacity)
{
    char path[TREE_MAX_PATH_BYTES];
    if (!node_path(file_system.working_folder, path))
        return -ENOENT;
    const size_t size = strlen(path) + 1;
    return size > capacity ? -ERANGE : user_write(to, path, size) ? -EFAULT : (long)size;
}

static long sys_umask(uint32_t mask)
{
    const uint32_t before = file_system.umask;
    file_system.umask = mask & 0777;
    return before;
}

const struct call_entry path_calls[] = {
    CALL(openat),  CALL(open),      CALL(creat),     CALL(memfd_create),
    CALL(mkdirat), CALL(mkdir),     CALL(symlinkat), CALL(symlink),
    CALL(linkat),  CALL(link),      CALL(unlinkat),  CALL(unlink),
    CALL(rmdir),   CALL(renameat2), CALL(renameat),  CALL(rename),
    CALL(chdir),   CALL(fchdir),    CALL(getcwd),    CALL(umask),
    {0},
};
