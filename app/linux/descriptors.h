/* Open files, and the numbers that lead to them. */
#pragma once

#include "app/linux/nodes.h"

#define MAX_DESCRIPTORS 16384U

struct file {
    struct inode *node;
    uint64_t offset;
    unsigned flags; /* enum open_flag */
    unsigned descriptors;
    bool was_watched; /* by an epoll */
    unsigned lock;    /* flock()'s kind, or 0 */
};

/* With the three standard streams. False if memory is short. */
bool descriptors_open(void);

/* NULL if there is none. The second also refuses one of O_PATH. */
struct file *descriptor_file(int descriptor);
struct file *descriptor_for_io(int descriptor);

/* Every open descriptor is below this. */
int descriptors_end(void);

/* Opens `node`, which may be NULL for want of memory. Returns the descriptor, or an error. */
long descriptor_add(struct inode *node, unsigned flags);
long descriptor_add_as(size_t number, struct inode *node, unsigned flags);
long descriptor_close(int descriptor);

/* `wanted` is R_OK or W_OK. */
static inline bool file_may(const struct file *file, enum permission wanted)
{
    const unsigned mode = file->flags & O_ACCMODE;
    return !(file->flags & O_PATH) && (mode == O_RDWR || mode == (wanted == R_OK ? O_RDONLY : O_WRONLY));
}
