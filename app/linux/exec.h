/* Loading the executable and its dynamic linker, as execve() does. */
#pragma once

#include "app/linux/nodes.h"

/* The end of a fixed-address executable, which takes the addresses below; 0 for any other. */
uintptr_t exec_low_end(const struct inode *program);

/* Maps it, and sets up the first thread's stack and registers. Says why, if it cannot. */
enum status exec_load(struct inode *program, struct user_context *context);

/* The file has been mapped for execution. If it is an ELF file, that tells where its functions are. */
void exec_note_code(const struct inode *node, uintptr_t address, uint64_t offset);

/* Where that library has been before, or 0. */
uintptr_t exec_earlier_place(const struct inode *node);

/* After the limit on the stack has changed. The stack can grow as far as the mappings begin. */
void exec_grow_stack(void);
