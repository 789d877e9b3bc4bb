#include "app/linux/transfer.h"

#include <stdlib.h>
#include <string.h>

#include "app/linux/contents.h"
#include "app/linux/descriptors.h"
#include "app/linux/heap.h"
#include "app/linux/libraries.h"
#include "app/linux/lookup.h"
#include "app/linux/pages.h"
#include "app/linux/system_files.h"
#include "runtime/console.h"
#include "runtime/machine.h"

#define MAX_NAMED 10U

/* The first paths of the files that have been read. It has room for all, as noting one must not fail. */
static VECTOR(const char *) inputs;

void transfer_note_read(struct inode *node)
{
    if (!node->is_read && node->first_path && node->original_size)
        inputs.items[inputs.count++] = node->first_path;
    node->is_read = true;
}

static enum status add_entry(const struct tree_entry *entry)
{
    const struct tree_header *header = &entry->header;
    const struct bytes data = header->flags & TREE_HELD ? libraries_find(header->library_id)
                                                        : bytes_over(entry->data, header->size);
    struct lookup found;
    if (data.overrun)
        return fail(STATUS_FAILED,
                    "our copy of %s has been overwritten; run the command again, and it will be sent",
                    entry->path);
    if (*entry->path != '/' || lookup_path(&found, AT_FDCWD, entry->path, false) ||
        (found.node && found.node != file_system.root) ||
        (header->kind == TREE_LINK &&
         (header->size < 2 || header->size > TREE_MAX_PATH_BYTES || entry->data[header->size - 1])))
        return fail(STATUS_FAILED, "the job's files are damaged, at %s", entry->path);

    struct inode *node = found.node ? found.node
                         : header->kind == TREE_LINK
                             ? node_create_link((const char *)entry->data)
                             : node_create(header->kind == TREE_FILE ? NODE_FILE : NODE_FOLDER, 0);
    if (!node || (!found.node && !folder_add(found.folder, found.name, node)) ||
        !heap_reserve(&inputs, file_system.last_number))
        return fail(STATUS_FAILED, "there is no room for so many files%s", machine_memory_advice());
    node->mode = header->mode & 07777;
    node->owner = header->owner;
    node->group = header->group;
    node->accessed_ns = node->modified_ns = node->changed_ns = header->modified_ns;
    node->first_path = entry->path;
    node->is_partial = header->kind == TREE_FOLDER && !(header->flags & TREE_WHOLE);
    if (header->kind == TREE_FILE) {
        node->original = data.next;
        node->size = node->original_size = bytes_left(&data);
    }
    return STATUS_OK;
}

static bool add_descriptors(void)
{
    struct bytes tree = process.job->tree;
    for (struct tree_entry entry; tree_next(&tree, &entry);) {
        if (entry.header.kind != TREE_DESCRIPTOR)
            continue;
        struct inode *node = node_create(NODE_FILE, 0400);
        if (!node)
            return false;
        node->original = entry.data;
        node->size = node->original_size = entry.header.size;
        if (descriptor_add_as(strtoul(entry.path, NULL, 10), node, O_RDONLY) < 0)
            return false;
    }
    return true;
}

enum status transfer_in(void)
{
    struct bytes tree = process.job->tree;
    struct lookup found;
    file_system = (struct file_system){.umask = 022};
    file_system.root = node_create(NODE_FOLDER, 0755);
    if (!file_system.root)
        return fail(STATUS_FAILED, "there is no room for the program's files%s", machine_memory_advice());
    file_system.root->links = 1;
    lookup_open();
    memset(&inputs, 0, sizeof inputs);
    for (struct tree_entry entry; tree_next(&tree, &entry);)
        if (entry.header.kind <= TREE_LINK && add_entry(&entry) != STATUS_OK)
            return STATUS_FAILED;
    if (lookup_path(&found, AT_FDCWD, process.job->working_folder, true) || !found.node)
        return fail(STATUS_FAILED, "the job's files lack its working folder");
    file_system.working_folder = found.node;
    node_hold(found.node);
    return system_files_add() && descriptors_open() && add_descriptors()
               ? STATUS_OK
               : fail(STATUS_FAILED, "there is no room for the program's files%s", machine_memory_advice());
}

static void send(void *unused, const char *bytes, size_t size)
{
    (void)unused;
    console_program_write(STREAM_TREE, bytes, size);
}

static void send_node(const struct inode *node, const char *path)
{
    const struct tree_entry entry = {.header = {.kind = node->kind == NODE_FOLDER ? TREE_FOLDER
                                                        : node->kind == NODE_FILE ? TREE_FILE
                                                                                  : TREE_LINK,
                                                .mode = node->mode,
                                                .modified_ns = node->modified_ns,
                                                .size = node->kind == NODE_FILE ? node->size : 0},
                                     .path = path};
    tree_put_start(&entry, send, NULL);
    for (uint64_t done = 0, size; (size = entry.header.size - done); done += size) {
        const void *bytes = contents_at(node, done, &size);
        send(NULL, bytes, size);
    }
    tree_put_padding(entry.header.size, send, NULL);
}

static bool is_written(const struct inode *node, const char *path)
{
    if (node->kind > NODE_LINK || (node->is_ours && node->kind != NODE_FILE))
        return false;
    return !node->first_path || strcmp(node->first_path, path) != 0 ||
           (node->kind == NODE_FILE && node->is_changed);
}

struct outgoing {
    unsigned discarded;
    struct inode **queue_end; /* of the folders that are still to be visited */
};

static void send_folder(struct inode *folder, struct outgoing *outgoing)
{
    char path[TREE_MAX_PATH_BYTES + MAX_NAME_BYTES];
    const bool has_path = node_path(folder, path);
    const size_t length = has_path && folder != file_system.root ? strlen(path) : 0;
    for (const struct folder_entry *entry = folder->entries.items;
         entry < folder->entries.items + folder->entries.count; entry++) {
        struct inode *node = entry->node;
        if (!node)
            continue;
        snprintf(path + length, sizeof path - length, "/%s", entry->name);
        if (!has_path || strlen(path) >= TREE_MAX_PATH_BYTES) {
            remark("discarded %s, as its path is too long", entry->name);
            continue;
        }
        if (node->kind == NODE_FOLDER) {
            *outgoing->queue_end = node;
            outgoing->queue_end = &node->next_to_visit;
        }
        if (!is_written(node, path))
            continue;
        /* A sparse file can be of any size. */
        if (node->size > pages_total_bytes() + node->original_size)
            remark("discarded %s, as with its holes it is larger than the machine's memory", path);
        else if (process.run->settings->process.out)
            send_node(node, path);
        else if (node->kind == NODE_FILE && outgoing->discarded++ < MAX_NAMED)
            remark("discarded %s (%lu bytes), which the program wrote; --out DIR keeps it", path, node->size);
    }
}

void transfer_out(void)
{
    struct outgoing outgoing = {.queue_end = &file_system.root->next_to_visit};
    tree_put(&(struct tree_entry){.header.kind = TREE_WORKING_FOLDER, .path = process.job->working_folder},
             send, NULL);
    const struct missing *missing;
    for (size_t i = 0; (missing = lookup_missing(i)); i++)
        tree_put(&(struct tree_entry){.header = {.kind = TREE_MISSING,
                                                 .flags = missing->was_opened ? TREE_OPENED : 0},
                                      .path = missing->path},
                 send, NULL);
    for (size_t i = 0; process.run->settings->process.out && i < inputs.count; i++)
        tree_put(&(struct tree_entry){.header.kind = TREE_READ, .path = inputs.items[i]}, send, NULL);
    for (struct inode *folder = file_system.root; folder; folder = folder->next_to_visit)
        send_folder(folder, &outgoing);
    tree_put_end(send, NULL);
    if (outgoing.discarded > MAX_NAMED)
        remark("discarded %u more files", outgoing.discarded - MAX_NAMED);
}
