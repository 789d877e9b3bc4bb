#include "app/linux/process_files.h"

#include <stdlib.h>
#include <string.h>

#include "app/linux/descriptors.h"
#include "app/linux/heap.h"
#include "app/linux/threads.h"

#define NAME_FILE "comm"

static struct inode *threads_folder;

struct number_text {
    char chars[12];
};

static struct number_text text_of(int number)
{
    struct number_text text;
    snprintf(text.chars, sizeof text.chars, "%d", number);
    return text;
}

/* NULL if memory is short. */
static struct inode *add(struct inode *folder, const char *name, enum node_kind kind, uint32_t mode,
                         int subject)
{
    struct inode *node = node_create(kind, mode);
    if (!node || !folder_add(folder, name, node))
        return NULL;
    node->is_ours = true;
    node->subject = (unsigned)subject;
    return node;
}

/* ---- Descriptors ---- */

/* From heap_take(). NULL if memory is short. */
static char *describe(const struct inode *node)
{
    char text[TREE_MAX_PATH_BYTES];
    if (node->kind == NODE_STREAM || !node_path(node, text))
        snprintf(text, sizeof text, "%s:[%lu]",
                 node->kind == NODE_STREAM || node->kind == NODE_PIPE ? "pipe"
                 : node->kind == NODE_SOCKET                          ? "socket"
                                                                      : "anon_inode",
                 node->number);
    return heap_copy(text);
}

static void update_descriptor(struct inode *folder, int descriptor)
{
    const struct number_text name = text_of(descriptor);
    const struct file *file = descriptor_file(descriptor);
    struct inode *link = folder_find(folder, name.chars);
    if (link && !file)
        folder_remove(folder, name.chars);
    char *target = file ? describe(file->node) : NULL;
    if (!target || (!link && !(link = add(folder, name.chars, NODE_LINK, 0700, descriptor)))) {
        heap_give(target);
        return;
    }
    heap_give(link->target);
    link->target = target;
    link->size = strlen(target);
    link->is_descriptor = true;
}

static void update_descriptors(struct inode *folder, const char *name)
{
    if (name)
        update_descriptor(folder, (int)strtol(name, NULL, 10));
    for (int descriptor = 0; !name && descriptor < descriptors_end(); descriptor++)
        update_descriptor(folder, descriptor);
}

/* ---- Threads ---- */

static void print_name(FILE *out, unsigned id)
{
    const struct task *task = thread_find((int)id);
    fprintf(out, "%s\n", task ? task->name : "");
}

static void add_thread(struct inode *threads, int id)
{
    const struct number_text name = text_of(id);
    struct inode *folder =
        folder_find(threads, name.chars) ? NULL : add(threads, name.chars, NODE_FOLDER, 0555, id);
    if (!folder)
        return;
    folder->is_sealed = folder->is_kernels = folder->is_partial = true;
    struct inode *file = add(folder, NAME_FILE, NODE_GENERATED, 0644, id);
    if (file) {
        file->generate = print_name;
        file->is_thread_name = true;
    }
}

static void update_threads(struct inode *folder, const char *name)
{
    const long wanted = name ? strtol(name, NULL, 10) : 0;
    for (const struct task *task = process.tasks; task; task = task->next)
        if (!name || task->id == wanted)
            add_thread(folder, task->id);
}

void process_files_forget_thread(int id)
{
    if (!threads_folder->entry_count)
        return;
    const struct number_text name = text_of(id);
    struct inode *folder = folder_find(threads_folder, name.chars);
    if (folder && folder->entry_count)
        folder_remove(folder, NAME_FILE);
    if (folder)
        folder_remove(threads_folder, name.chars);
}

long process_files_rename_thread(const struct inode *file, struct buffers *buffers)
{
    struct task *task = thread_find((int)file->subject);
    char name[sizeof task->name] = "";
    const size_t size = buffers->left;
    buffers_drain(buffers, name, sizeof name - 1);
    if (buffers->has_faulted || !task)
        return buffers->has_faulted ? -EFAULT : -ESRCH;
    strncpy(task->name, name, sizeof task->name);
    return (long)size;
}

void process_files_open(struct inode *descriptors, struct inode *threads)
{
    descriptors->update = update_descriptors;
    threads->update = update_threads;
    descriptors->is_sealed = threads->is_sealed = true;
    descriptors->is_partial = threads->is_partial = false;
    threads_folder = threads;
    node_hold(threads);
}
