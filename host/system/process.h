/* Child processes that cannot outlive us, and the signals that ask us to stop. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "lib/util/alloc.h"

/* An argument vector that owns its strings. */
typedef VECTOR(char *) arguments;

__attribute__((format(printf, 2, 3))) void arguments_add(arguments *vector, const char *format, ...);
void arguments_free(arguments *vector);

/* Starts it in a process group of its own, with these as its standard streams. -1, after complaining, if it
 * cannot. */
pid_t process_start(arguments *command, int input, int output, int errors);

/* Starts it and waits. True if it exited with 0. A signal to us ends it. */
bool process_run(arguments *command, int input, int output, int errors);

/* Of the names of the x86-64 tools. */
const char *cross_prefix(void);

/* From now on SIGINT, SIGTERM and SIGHUP only count, so that we can end in good order. */
void signals_catch(void);
unsigned signals_caught(void);

/* If one came, dies of it, as the shell expects. */
void signals_obey(void);
