/* From the user's sources to a program that the target can load. */
#pragma once

#include <sys/types.h>

#include "host/linux/gather.h"
#include "lib/job/settings.h"

struct built_program {
    int file;            /* for ring 0; -1 for a built-in workload or a Linux program */
    int tree;            /* a Linux program with all its files; else -1 */
    char *name;          /* its argv[0] */
    char **arguments;    /* the rest */
    const char **inputs; /* the sources, a linked program, or a Linux program's files; ends with NULL */
    struct gathering gathering;

    pid_t compiler; /* 0 unless it is running */
    int diagnostics;
    enum status status;
};

/* Sorts the operands into sources, or one program, and arguments. */
enum status program_find(struct built_program *program, const struct settings *settings);

/* The compiler runs in between, so that a target can start meanwhile. The second can be called again. */
enum status program_begin_build(struct built_program *program, const struct settings *settings);
enum status program_finish_build(struct built_program *program);

void program_free(struct built_program *program);
