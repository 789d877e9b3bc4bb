/* From the user's sources to a program that the target can load. */
#pragma once

#include <time.h>

#include <sys/types.h>

#include "host/system/files.h"
#include "lib/job/settings.h"

struct built_program {
    int file;            /* -1 for a built-in workload */
    char *name;          /* its argv[0] */
    char **arguments;    /* the rest */
    const char **inputs; /* the sources, or a linked program; ends with NULL */

    pid_t compiler; /* 0 unless it is running */
    int diagnostics;
    enum status status;
};

/* Sorts the operands into sources, or one linked program, and arguments. */
enum status program_find(struct built_program *program, const struct settings *settings);

/* The compiler runs in between, so that a target can start meanwhile. The second can be called again. */
enum status program_begin_build(struct built_program *program, const struct settings *settings);
enum status program_finish_build(struct built_program *program);

/* Keeps it in the cache under its build ID, where a later report finds its lines. */
void program_keep(const struct built_program *program);

/* Its path there, from malloc, which counts as a use of it. NULL if `build_id` is not hexadecimal. */
char *program_kept_path(const char *build_id);

/* When the oldest part of that program was compiled; 0 if that is not known. */
struct timespec program_kept_build_time(const char *kept_path);

void program_free(struct built_program *program);
