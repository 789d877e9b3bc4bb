/* Runs the tools of binutils and LLVM that we use as filters. */
#pragma once

#include <stdio.h>

#include "host/system/process.h"

/*
 * Runs `command` with `input` on its standard input, and frees `command`. Returns whether it exited with 0.
 * Either way `*output` reads what it printed, and the caller closes it. With `quiet`, stderr is discarded.
 */
bool tool_run(arguments *command, const char *input, bool quiet, FILE **output);
