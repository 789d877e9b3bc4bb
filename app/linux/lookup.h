/* From a path to its node: path_resolution(7). */
#pragma once

#include "app/linux/nodes.h"

/* What the program wanted in a folder of which it has a part. */
struct missing {
    char *path;
    bool was_opened; /* it was not only asked about */
};

struct lookup {
    struct inode *folder;      /* that has the last part, or would */
    struct inode *node;        /* NULL if it does not */
    char name[MAX_NAME_BYTES]; /* the last part; "." if that is the root */
    bool ends_in_slash;
    struct missing *missing; /* if a folder on the way was, and that has been noted */
};

void lookup_open(void);

/* These return 0 or an error. It is none if only the last part is missing. `follows` is for a link there. */
long lookup_path(struct lookup *found, int folder, const char *path, bool follows);
long lookup_user_path(struct lookup *found, int folder, uintptr_t path, bool follows);

/* For a node that must be there. `flags` may have AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH. */
long lookup_node(struct inode **node, int folder, uintptr_t path, unsigned flags);

/* Whether `found` may be made. */
long lookup_check_new(const struct lookup *found);

/* Notes that the program wanted `name` in the folder, or with "" all that is in it. NULL if that is of no
 * interest. */
struct missing *lookup_note_missing(const struct inode *folder, const char *name);

/* Those, for the host. NULL past the last. */
const struct missing *lookup_missing(size_t index);
