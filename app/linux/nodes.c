#include "app/linux/nodes.h"

#include <string.h>

#include "app/linux/clocks.h"
#include "app/linux/contents.h"
#include "app/linux/heap.h"

#define S_IFIFO  0010000U
#define S_IFCHR  0020000U
#define S_IFDIR  0040000U
#define S_IFREG  0100000U
#define S_IFLNK  0120000U
#define S_IFSOCK 0140000U

struct file_system file_system;

struct inode *node_create(enum node_kind kind, uint32_t mode)
{
    struct inode *node = heap_take(sizeof *node);
    if (!node)
        return NULL;
    node->kind = kind;
    node->mode = mode & 07777;
    node->owner = process.job->identity.user;
    node->group = process.job->identity.group;
    node->number = ++file_system.last_number;
    node->accessed_ns = node->modified_ns = node->changed_ns = clock_date();
    return node;
}

static void free_if_unused(struct inode *node)
{
    if (node->links || node->users)
        return;
    contents_resize(node, 0);
    heap_give(node->pages.items);
    heap_give(node->entries.items);
    heap_give(node->target);
    heap_give(node->ring);
    heap_give(node->watches.items);
    heap_give(node);
}

struct inode *node_create_link(const char *target)
{
    struct inode *link = node_create(NODE_LINK, 0777);
    if (!link)
        return NULL;
    link->size = strlen(target);
    link->target = heap_copy(target);
    if (link->target)
        return link;
    free_if_unused(link);
    return NULL;
}

void node_hold(struct inode *node)
{
    node->users++;
}

void node_release(struct inode *node)
{
    node->users--;
    free_if_unused(node);
}

void node_note_change(struct inode *node)
{
    node->is_changed = true;
    node->modified_ns = node->changed_ns = clock_date();
}

bool node_permits(const struct inode *node, unsigned wanted)
{
    /* The host could read all that it sent, whoever owns it. */
    const unsigned given = node->owner == process.job->identity.user ? 0 : R_OK | (node->mode & X_OK);
    if (node->is_sealed && wanted & W_OK)
        return false;
    if (!process.job->identity.user)
        return !(wanted & X_OK) || node->kind == NODE_FOLDER || node->mode & 0111;
    return !(wanted & ~(node->mode >> 6 | given));
}

uint32_t node_mode(const struct inode *node)
{
    static const uint32_t types[NODE_POLL + 1] = {
        [NODE_FOLDER] = S_IFDIR, [NODE_FILE] = S_IFREG, [NODE_LINK] = S_IFLNK,   [NODE_GENERATED] = S_IFREG,
        [NODE_NULL] = S_IFCHR,   [NODE_ZERO] = S_IFCHR, [NODE_FULL] = S_IFCHR,   [NODE_RANDOM] = S_IFCHR,
        [NODE_STREAM] = S_IFIFO, [NODE_PIPE] = S_IFIFO, [NODE_SOCKET] = S_IFSOCK};
    return types[node->kind] | node->mode;
}

const char *node_name(const struct inode *node)
{
    for (size_t i = 0; node->parent && i < node->parent->entries.count; i++)
        if (node->parent->entries.items[i].node == node)
            return node->parent->entries.items[i].name;
    return "";
}

bool node_path(const struct inode *node, char path[TREE_MAX_PATH_BYTES])
{
    size_t start = TREE_MAX_PATH_BYTES - 1;
    path[start] = '\0';
    for (; node != file_system.root; node = node->parent) {
        const char *name = node_name(node);
        const size_t length = strlen(name);
        if (!length || length >= start)
            return false;
        start -= length + 1;
        path[start] = '/';
        memcpy(path + start + 1, name, length);
    }
    if (!path[start])
        path[--start] = '/';
    memmove(path, path + start, TREE_MAX_PATH_BYTES - start);
    return true;
}

static uint32_t hash_of(const char *name)
{
    uint32_t hash = 0;
    while (*name)
        hash = hash * 31 + (uint8_t)*name++;
    return hash;
}

static struct folder_entry *find_entry(const struct inode *folder, const char *name)
{
    const uint32_t hash = hash_of(name);
    for (size_t i = 0; i < folder->entries.count; i++) {
        struct folder_entry *entry = &folder->entries.items[i];
        if (entry->hash == hash && entry->node && strcmp(entry->name, name) == 0)
            return entry;
    }
    return NULL;
}

struct inode *folder_find(const struct inode *folder, const char *name)
{
    const struct folder_entry *entry = find_entry(folder, name);
    return entry ? entry->node : NULL;
}

bool folder_add(struct inode *folder, const char *name, struct inode *node)
{
    char *copy = heap_reserve(&folder->entries, folder->entries.count + 1) ? heap_copy(name) : NULL;
    if (!copy) {
        free_if_unused(node);
        return false;
    }
    while (folder->entries.items[folder->first_gap].node)
        folder->first_gap++;
    folder->entries.items[folder->first_gap] = (struct folder_entry){copy, node, hash_of(name)};
    folder->entries.count = max_u64(folder->entries.count, folder->first_gap + 1);
    folder->entry_count++;
    node->links++;
    node->parent = folder;
    return true;
}

void folder_remove(struct inode *folder, const char *name)
{
    struct folder_entry *entry = find_entry(folder, name);
    struct inode *node = entry->node;
    heap_give(entry->name);
    *entry = (struct folder_entry){0};
    folder->first_gap = min_u64(folder->first_gap, (size_t)(entry - folder->entries.items));
    folder->entry_count--;
    node->links--;
    if (node->parent == folder && !*node_name(node))
        node->parent = NULL;
    free_if_unused(node);
}
