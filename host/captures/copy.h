/* The copy of a target's log that is saved. */
#pragma once

#include <stdio.h>

#include "host/system/files.h"

/*
 * Writes the log with its lost lines repaired, and without the program's output or the link's messages. Each
 * run gets a random identity, which a deterministic emulator cannot give it. `report` follows the first line,
 * so that a file which is cut within it is still a run of its own.
 */
void capture_copy(FILE *out, struct mapping log, const char *report);
