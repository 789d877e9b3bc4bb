/*
 * A Linux program's files, as one run of bytes. The host sends what the program may see, and the target sends
 * back what it wrote. Each entry is a header, a path and data, and each of those starts at a multiple of 8.
 */
#pragma once

#include "lib/base/bytes.h"
#include "lib/wire/write.h"

#define TREE_MAX_PATH_BYTES  4096U /* with the NUL */
#define TREE_MAX_DESCRIPTORS 1024U

enum tree_kind {
    TREE_END,

    /* Their paths are absolute and hold no link. A folder comes before what is in it. */
    TREE_FOLDER,
    TREE_FILE,
    TREE_LINK, /* the data is its target */

    /* To the target. */
    TREE_PROGRAM,        /* the executable. The data is a struct tree_process, and then argv[0] */
    TREE_WORKING_FOLDER, /* also from it */
    TREE_VARIABLE,       /* the data is NAME=VALUE */

    /* From the target. */
    TREE_MISSING, /* the program looked for it, or listed a folder of which it had only a part */
    TREE_READ,    /* the program has read from the file that the host sent with this path */

    /* To the target. */
    TREE_DESCRIPTOR, /* a file with no name, open for reading. The path is its descriptor, in decimal */
    TREE_KINDS,
};

enum tree_flag {
    TREE_WHOLE = 1 << 0,   /* the folder has all that the host's has */
    TREE_LIBRARY = 1 << 1, /* the file is worth keeping for the next job */
    TREE_HELD = 1 << 2,    /* the target has kept it, so its data is left out */
    TREE_OPENED = 1 << 3,  /* the program did not only ask about what is missing, but tried to open it */
};

struct tree_header {
    uint32_t kind, flags;
    uint32_t mode, owner, group;
    uint32_t path_size; /* with the NUL */
    int64_t modified_ns;
    uint64_t size;
    uint64_t library_id; /* link_base_id() of the data; 0 unless it crosses a serial line */
};

struct tree_process {
    uint32_t user, group;
    uint64_t stack_limit;
};

struct tree_entry {
    struct tree_header header;
    const char *path;
    const uint8_t *data;
};

/* `tree` starts at a multiple of 8. False at its end, or with `overrun` set if it is damaged or cut short. */
bool tree_next(struct bytes *tree, struct tree_entry *entry);

/* Sets the header's `path_size` itself. */
void tree_put(const struct tree_entry *entry, byte_sink *sink, void *context);

/* The same in two steps, between which the caller gives the sink the data. */
void tree_put_start(const struct tree_entry *entry, byte_sink *sink, void *context);
void tree_put_padding(uint64_t size, byte_sink *sink, void *context);

void tree_put_end(byte_sink *sink, void *context);
