/* The suffixes that compilers add to a function's name, such as .constprop.0 and .llvm.1234. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* The length of the name before the first of them. A space ends the name too. */
size_t suffix_start(const char *name);

/* Whether the name is that of a copy or a piece of a function, as with .isra.0 or .cold. */
bool suffix_marks_clone(const char *name);

/* Whether two names have the same of the suffixes with which link-time optimisation tells functions apart. */
bool suffix_same_numbers(const char *a, const char *b);

/* Without those, as they change from build to build. From malloc. */
char *suffix_drop_numbers(const char *name);
