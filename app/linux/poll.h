/* Waiting for several descriptors: poll(), select() and epoll. */
#pragma once

#include "app/linux/descriptors.h"

/* The file is being closed, so `node` must not watch it any more. */
void poll_forget(struct inode *node, const struct file *file);
