/* Exit statuses, and messages to the user. */
#pragma once

#include <stdarg.h>

enum status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_BAD_INPUT = 2,
};

/* Every line of a message begins with this. The host uses it to tell a target's messages from its results. */
#define MESSAGE_PREFIX "bareperf: "

/* A reader of a log goes by these to tell that a later job left no capture. */
#define ERROR_PREFIX  "error: "
#define JOB_PREFIX    "running the job "
#define STEP_PREFIX   "trying: "
#define TARGET_PROMPT "bareperf> "

/* The last line of a stick's log, until that boot has come. */
#define BOOT_IS_ARMED "the next boot is armed"

/* Both print to stderr, complain() with "error: " first. Control characters are shown as '?'. */
__attribute__((format(printf, 1, 2))) void remark(const char *format, ...);
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

/* Prints an error and evaluates to `result`: `return fail(STATUS_FAILED, "cannot ...");`. */
#define fail(result, ...) (complain(__VA_ARGS__), (enum status)(result))

/* The first line of the latest complaint. */
const char *last_error(void);

/* Replaces control characters, C1 included, with '?', so that the text cannot control a terminal. */
void make_printable(char *text);
