/* The program's files and folders, all in memory, and whatever else a descriptor can lead to. */
#pragma once

#include "app/linux/process.h"

#define MAX_NAME_BYTES 256U /* with the NUL */

enum node_kind {
    NODE_FOLDER,
    NODE_FILE,
    NODE_LINK,
    NODE_GENERATED, /* opening it makes a file with the present contents */

    NODE_NULL,
    NODE_ZERO,
    NODE_FULL,
    NODE_RANDOM,

    NODE_STREAM, /* one of the host's three */
    NODE_PIPE,
    NODE_SOCKET,
    NODE_EVENT,
    NODE_POLL,
};

struct folder_entry {
    char *name;
    struct inode *node; /* NULL if it has been removed, as a reader's place is an index */
    uint32_t hash;
};

/* A file that an epoll waits for. */
struct watch {
    const struct file *file;
    int descriptor;
    uint32_t events;
    uint64_t data;
    uint64_t changes_seen; /* one more than its node's `changes` when it was last reported */
};

struct inode {
    enum node_kind kind;
    uint32_t mode, owner, group;
    uint64_t number, size;
    int64_t accessed_ns, modified_ns, changed_ns;
    unsigned links, users;
    struct inode *parent; /* a folder that has it, if one is known */

    const char *first_path; /* where it was at the start; NULL if the program made it */
    bool is_ours;           /* it is neither the host's nor the program's */
    bool is_read;           /* what the host sent of it has been */
    bool is_changed;        /* its contents are */
    bool is_partial;        /* the host's folder may have more */

    /* A folder's. */
    VECTOR(struct folder_entry) entries;
    size_t entry_count, first_gap;
    struct inode *next_to_visit;
    bool is_kernels; /* it is /dev, /proc or /sys, or in one */
    bool is_sealed;  /* not even root can change what it has */
    void (*update)(struct inode *folder,
                   const char *name); /* brings that entry up to date, or with NULL all */

    /* A file's. Where it has no page of its own it has the original's bytes, and beyond those zeros. */
    const uint8_t *original;
    size_t original_size;
    VECTOR(char *) pages;

    char *target;                                  /* a link's */
    void (*generate)(FILE *out, unsigned subject); /* NODE_GENERATED's */
    unsigned subject;                              /* the CPU, thread or descriptor that it is about */
    bool is_descriptor;                            /* the link leads straight to what that has open */
    bool is_thread_name;                           /* writing the file renames that thread */
    unsigned stream;

    /* A pipe's or an eventfd's. `size` is how much it holds. A socket is the pipe that it reads. */
    char *ring;
    size_t ring_start;
    unsigned readers, writers;
    uint64_t changes;
    struct inode *peer; /* the socket that it writes to, until that is closed */
    bool is_semaphore;

    VECTOR(struct watch) watches; /* NODE_POLL's */
};

struct file_system {
    struct inode *root, *working_folder;
    uint32_t umask;
    uint64_t last_number;
};

extern struct file_system file_system;

/* With no name and no user yet. NULL if memory is short. */
struct inode *node_create(enum node_kind kind, uint32_t mode);
struct inode *node_create_link(const char *target);

/* A node goes when it has neither a name nor a user. */
void node_hold(struct inode *node);
void node_release(struct inode *node);

void node_note_change(struct inode *node);

/* The program is every file's owner as far as this goes. `wanted` is an enum permission. */
bool node_permits(const struct inode *node, unsigned wanted);

/* As st_mode. */
uint32_t node_mode(const struct inode *node);

/* Its name in its parent, or "". */
const char *node_name(const struct inode *node);

/* False if it has none, or it does not fit. */
bool node_path(const struct inode *node, char path[TREE_MAX_PATH_BYTES]);

/* NULL if it is not there. */
struct inode *folder_find(const struct inode *folder, const char *name);

/* False if memory is short. A node that had no name and no user is then gone. */
bool folder_add(struct inode *folder, const char *name, struct inode *node);
void folder_remove(struct inode *folder, const char *name);
