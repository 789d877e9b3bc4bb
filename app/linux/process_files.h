/* /proc/self/fd and /proc/self/task. Their entries are made when the program looks. */
#pragma once

#include "app/linux/buffers.h"
#include "app/linux/nodes.h"

/* Takes the two folders, empty. */
void process_files_open(struct inode *descriptors, struct inode *threads);

void process_files_forget_thread(int id);

/* A write to a file with `is_thread_name`. */
long process_files_rename_thread(const struct inode *file, struct buffers *buffers);
