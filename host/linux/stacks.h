/* The stacks that a target prints when a Linux program ends badly. It has no debug files and no demangler. */
#pragma once

#include "host/linux/gather.h"

/* A line of the target's, with the name that a profile would show, from malloc. NULL if there is nothing to
 * add. */
char *stacks_name_line(const char *line, const struct gathering *given);
