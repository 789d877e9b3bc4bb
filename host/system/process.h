/* Child processes that cannot outlive us, and the signals that ask us to stop. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "lib/util/alloc.h"

/* An argument vector that owns its strings. */
typedef VECTOR(char *) arguments;

__attribute__((format(printf, 2, 3))) void arguments_add(arguments *vector, const char *format, ...);
void arguments_free(arguments *vector);

/* Starts it in a new process group, with these standard streams. On failure it complains and returns -1. */
pid_t process_start(arguments *command, int input, int output, int errors);

/* True if it exits with 0. If we get a signal meanwhile, it gets SIGTERM. */
bool process_wait(pid_t child);

/* Sends its group SIGTERM, and after `grace_ms` SIGKILL. */
void process_end(pid_t child, int grace_ms);

/* process_start(), and then process_wait(). */
bool process_run(arguments *command, int input, int output, int errors);

/* What the names of the x86-64 compiler and binutils begin with. */
const char *cross_prefix(void);

/* From now on SIGINT, SIGTERM and SIGHUP only count, so that we can end in good order. */
void signals_catch(void);
unsigned signals_caught(void);

/* If a signal was caught, raises it again with its default action, so that the shell sees how we ended. */
void signals_obey(void);
