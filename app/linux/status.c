/* What a file is, and what a folder has: stat(2), statx(2) and getdents(2). */
#include <string.h>

#include "app/linux/access.h"
#include "app/linux/calls.h"
#include "app/linux/clocks.h"
#include "app/linux/descriptors.h"
#include "app/linux/lookup.h"
#include "app/linux/pages.h"

#define LOOKUP_FLAGS      ((unsigned)(AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT | AT_EMPTY_PATH))
#define STATX_SYNC_FLAGS  0x6000U
#define STATX_BASIC_STATS 0x7FFU
#define TMPFS_MAGIC       0x01021994U
#define UTIME_NOW         0x3FFFFFFF
#define UTIME_OMIT        0x3FFFFFFE
#define DEVICE            1U
#define MEMORY_MAJOR      1U /* of /dev/null and its like */
#define BLOCK_BYTES       512U
#define MAX_FILE_SECONDS  INT64_C(9000000000) /* as nanoseconds must fit 64 bits */

static long node_of(struct inode **node, int descriptor)
{
    const struct file *file = descriptor_file(descriptor);
    *node = file ? file->node : NULL;
    return file ? 0 : -EBADF;
}

static struct linux_time time_of(int64_t ns)
{
    const int64_t second = NS_PER_SECOND, fraction = (ns % second + second) % second;
    return (struct linux_time){(ns - fraction) / second, fraction};
}

static uint32_t minor_number(const struct inode *node)
{
    static const uint8_t numbers[NODE_POLL + 1] = {
        [NODE_NULL] = 3, [NODE_ZERO] = 5, [NODE_FULL] = 7, [NODE_RANDOM] = 9};
    return numbers[node->kind];
}

static uint64_t size_of(const struct inode *node)
{
    return node->kind == NODE_FOLDER ? PAGE_BYTES : node->kind <= NODE_LINK ? node->size : 0;
}

static uint64_t blocks_of(const struct inode *node)
{
    return node->kind == NODE_LINK ? 0 : align_up(size_of(node), PAGE_BYTES) / BLOCK_BYTES;
}

static long write_status(const struct inode *node, uintptr_t to)
{
    const struct {
        uint64_t device, number, links;
        uint32_t mode, owner, group, unused;
        uint64_t special_device, size, block_size, blocks;
        struct linux_time accessed, modified, changed;
        uint64_t more_unused[3];
    } status = {
        .device = DEVICE,
        .number = node->number,
        .links = node->links,
        .mode = node_mode(node),
        .owner = node->owner,
        .group = node->group,
        .special_device = minor_number(node) ? MEMORY_MAJOR << 8 | minor_number(node) : 0,
        .size = size_of(node),
        .block_size = PAGE_BYTES,
        .blocks = blocks_of(node),
        .accessed = time_of(node->accessed_ns),
        .modified = time_of(node->modified_ns),
        .changed = time_of(node->changed_ns),
    };
    return user_write(to, &status, sizeof status);
}

static long sys_newfstatat(int folder, uintptr_t path, uintptr_t to, unsigned flags)
{
    struct inode *node;
    const long error = flags & ~LOOKUP_FLAGS ? -EINVAL : lookup_node(&node, folder, path, flags);
    return error ? error : write_status(node, to);
}

static long sys_stat(uintptr_t path, uintptr_t to)
{
    return sys_newfstatat(AT_FDCWD, path, to, 0);
}

static long sys_lstat(uintptr_t path, uintptr_t to)
{
    return sys_newfstatat(AT_FDCWD, path, to, AT_SYMLINK_NOFOLLOW);
}

static long sys_fstat(int descriptor, uintptr_t to)
{
    struct inode *node;
    return node_of(&node, descriptor) ? -EBADF : write_status(node, to);
}

static long sys_statx(int folder, uintptr_t path, unsigned flags, unsigned wanted, uintptr_t to)
{
    struct inode *node;
    const long error = flags & ~(LOOKUP_FLAGS | STATX_SYNC_FLAGS) || wanted >> 31
                           ? -EINVAL
                           : lookup_node(&node, folder, path, flags);
    if (error)
        return error;
    const struct {
        uint32_t given, block_size;
        uint64_t attributes;
        uint32_t links, owner, group, mode;
        uint64_t number, size, blocks, known_attributes;
        struct linux_time accessed, born, changed, modified;
        uint32_t special_major, special_minor, major, minor;
        uint64_t unused[14];
    } status = {
        .given = STATX_BASIC_STATS,
        .block_size = PAGE_BYTES,
        .links = node->links,
        .owner = node->owner,
        .group = node->group,
        .mode = node_mode(node),
        .number = node->number,
        .size = size_of(node),
        .blocks = blocks_of(node),
        .accessed = time_of(node->accessed_ns),
        .changed = time_of(node->changed_ns),
        .modified = time_of(node->modified_ns),
        .special_major = minor_number(node) ? MEMORY_MAJOR : 0,
        .special_minor = minor_number(node),
        .minor = DEVICE,
    };
    return user_write(to, &status, sizeof status);
}

static long write_file_system(uintptr_t to)
{
    const uint64_t free = pages_free_bytes() / PAGE_BYTES;
    const struct {
        uint64_t type, block_size, blocks, free, available, nodes, free_nodes, id, name_length, fragment_size,
            unused[5];
    } status = {TMPFS_MAGIC, PAGE_BYTES, pages_total_bytes() / PAGE_BYTES,
                free,        free,       0,
                0,           DEVICE,     MAX_NAME_BYTES - 1,
                PAGE_BYTES,  {0}};
    return user_write(to, &status, sizeof status);
}

static long sys_statfs(uintptr_t path, uintptr_t to)
{
    struct inode *node;
    const long error = lookup_node(&node, AT_FDCWD, path, 0);
    return error ? error : write_file_system(to);
}

static long sys_fstatfs(int descriptor, uintptr_t to)
{
    return descriptor_file(descriptor) ? write_file_system(to) : -EBADF;
}

static long sys_faccessat2(int folder, uintptr_t path, unsigned wanted, unsigned flags)
{
    struct inode *node;
    const long error = wanted > (R_OK | W_OK | X_OK) || flags & ~(LOOKUP_FLAGS | AT_EACCESS)
                           ? -EINVAL
                           : lookup_node(&node, folder, path, flags);
    return error ? error : node_permits(node, wanted) ? 0 : -EACCES;
}

static long sys_faccessat(int folder, uintptr_t path, unsigned wanted)
{
    return sys_faccessat2(folder, path, wanted, 0);
}

static long sys_access(uintptr_t path, unsigned wanted)
{
    return sys_faccessat2(AT_FDCWD, path, wanted, 0);
}

static long sys_readlinkat(int folder, uintptr_t path, uintptr_t to, int capacity)
{
    struct inode *node;
    const long error = capacity <= 0 ? -EINVAL : lookup_node(&node, folder, path, AT_SYMLINK_NOFOLLOW);
    if (error || node->kind != NODE_LINK)
        return error ? error : -EINVAL;
    const size_t size = min_u64(node->size, (size_t)capacity);
    return user_write(to, node->target, size) ? -EFAULT : (long)size;
}

static long sys_readlink(uintptr_t path, uintptr_t to, int capacity)
{
    return sys_readlinkat(AT_FDCWD, path, to, capacity);
}

/* No file has extended attributes. */
static long sys_getxattr(void)
{
    return -EOPNOTSUPP;
}

/* ---- Changing it ---- */

static long set_mode(struct inode *node, uint32_t mode)
{
    node->mode = mode & 07777;
    node->changed_ns = clock_date();
    return 0;
}

static long sys_fchmodat(int folder, uintptr_t path, uint32_t mode)
{
    struct inode *node;
    const long error = lookup_node(&node, folder, path, 0);
    return error ? error : set_mode(node, mode);
}

static long sys_chmod(uintptr_t path, uint32_t mode)
{
    return sys_fchmodat(AT_FDCWD, path, mode);
}

static long sys_fchmod(int descriptor, uint32_t mode)
{
    struct inode *node;
    return node_of(&node, descriptor) ? -EBADF : set_mode(node, mode);
}

static long set_owner(struct inode *node, uint32_t owner, uint32_t group)
{
    if (process.job->identity.user && owner != UINT32_MAX && owner != node->owner)
        return -EPERM;
    node->owner = owner == UINT32_MAX ? node->owner : owner;
    node->group = group == UINT32_MAX ? node->group : group;
    node->changed_ns = clock_date();
    return 0;
}

static long sys_fchownat(int folder, uintptr_t path, uint32_t owner, uint32_t group, unsigned flags)
{
    struct inode *node;
    const long error = flags & ~LOOKUP_FLAGS ? -EINVAL : lookup_node(&node, folder, path, flags);
    return error ? error : set_owner(node, owner, group);
}

static long sys_chown(uintptr_t path, uint32_t owner, uint32_t group)
{
    return sys_fchownat(AT_FDCWD, path, owner, group, 0);
}

static long sys_lchown(uintptr_t path, uint32_t owner, uint32_t group)
{
    return sys_fchownat(AT_FDCWD, path, owner, group, AT_SYMLINK_NOFOLLOW);
}

static long sys_fchown(int descriptor, uint32_t owner, uint32_t group)
{
    struct inode *node;
    return node_of(&node, descriptor) ? -EBADF : set_owner(node, owner, group);
}

static bool take_time(int64_t *ns, struct linux_time time)
{
    if (time.fraction == UTIME_NOW || time.fraction == UTIME_OMIT) {
        *ns = time.fraction == UTIME_NOW ? clock_date() : *ns;
        return true;
    }
    const int64_t seconds = time.seconds > MAX_FILE_SECONDS    ? MAX_FILE_SECONDS
                            : time.seconds < -MAX_FILE_SECONDS ? -MAX_FILE_SECONDS
                                                               : time.seconds;
    *ns = seconds * (int64_t)NS_PER_SECOND + time.fraction % (int64_t)NS_PER_SECOND;
    return (uint64_t)time.fraction < NS_PER_SECOND;
}

static long sys_utimensat(int folder, uintptr_t path, uintptr_t from, unsigned flags)
{
    struct linux_time times[] = {{.fraction = UTIME_NOW}, {.fraction = UTIME_NOW}};
    struct inode *node;
    long error = from ? user_read(times, from, sizeof times) : 0;
    if (error || (error = path || folder == AT_FDCWD ? lookup_node(&node, folder, path, flags)
                                                     : node_of(&node, folder)))
        return error;
    int64_t accessed_ns = node->accessed_ns, modified_ns = node->modified_ns;
    if (!take_time(&accessed_ns, times[0]) || !take_time(&modified_ns, times[1]))
        return -EINVAL;
    node->accessed_ns = accessed_ns;
    node->modified_ns = modified_ns;
    node->changed_ns = clock_date();
    return 0;
}

/* ---- Folders ---- */

/* The first two places are those of "." and "..". */
static struct folder_entry entry_at(struct inode *folder, uint64_t place)
{
    if (place >= 2)
        return folder->entries.items[place - 2];
    return (struct folder_entry){(char *)(place ? ".." : "."),
                                 place && folder->parent ? folder->parent : folder, 0};
}

static long sys_getdents64(int descriptor, uintptr_t to, unsigned capacity)
{
    struct listed {
        uint64_t number, next_place;
        uint16_t size;
        uint8_t type;
        char name[MAX_NAME_BYTES + 5];
    };
    struct file *file = descriptor_for_io(descriptor);
    if (!file || file->node->kind != NODE_FOLDER)
        return file ? -ENOTDIR : -EBADF;
    if (!file->offset && file->node->update)
        file->node->update(file->node, NULL);
    if (!file->offset)
        lookup_note_missing(file->node, "");
    size_t done = 0;
    for (; file->offset < 2 + file->node->entries.count; file->offset++) {
        const struct folder_entry entry = entry_at(file->node, file->offset);
        if (!entry.node)
            continue;
        const size_t length = strlen(entry.name),
                     size = align_up(offsetof(struct listed, name) + length + 1, 8);
        struct listed listed = {entry.node->number, file->offset + 1, (uint16_t)size,
                                (uint8_t)(node_mode(entry.node) >> 12), ""};
        memcpy(listed.name, entry.name, length);
        const long error = size > capacity - done ? -EINVAL : user_write(to + done, &listed, size);
        if (error)
            return done ? (long)done : error;
        done += size;
    }
    return (long)done;
}

const struct call_entry status_calls[] = {
    CALL(newfstatat),
    CALL(stat),
    CALL(lstat),
    CALL(fstat),
    CALL(statx),
    CALL(statfs),
    CALL(fstatfs),
    CALL(faccessat2),
    CALL(faccessat),
    CALL(access),
    CALL(readlinkat),
    CALL(readlink),
    CALL(getxattr),
    CALL_AS(lgetxattr, sys_getxattr),
    CALL_AS(fgetxattr, sys_getxattr),
    CALL(fchmodat),
    CALL(chmod),
    CALL(fchmod),
    CALL(fchownat),
    CALL(chown),
    CALL(lchown),
    CALL(fchown),
    CALL(utimensat),
    CALL(getdents64),
    {0},
};
