/* /dev, /proc, /sys and /tmp. */
#pragma once

#include "app/linux/nodes.h"

/* False if memory is short. */
bool system_files_add(void);

/* A file with no name, which has what a NODE_GENERATED says now. NULL if memory is short. */
struct inode *system_file_generate(const struct inode *node);
