/* How a command ends, and how it tells the user why. */
#pragma once

#include <stdarg.h>

enum status {
    STATUS_OK = 0,
    STATUS_FAILED = 1,
    STATUS_BAD_INPUT = 2,
};

/* Every line of a message begins with this, which is how the host tells them from a target's results. */
#define MESSAGE_PREFIX "bareperf: "

/* To stderr. Control characters in the text are shown as '?'. */
__attribute__((format(printf, 1, 2))) void remark(const char *format, ...);
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

/* Complains, and is worth `result`. */
#define fail(result, ...) (complain(__VA_ARGS__), (enum status)(result))

/* Replaces what a terminal would obey, C1 controls included. */
void make_printable(char *text);
