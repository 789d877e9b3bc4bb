#pragma once

#include <stdio.h>

#include "lib/util/message.h"

/* Assembles Intel syntax with GNU as, and writes the code's size and bytes. Errors quote `as_typed`. */
enum status assemble_snippet(FILE *out, const char *text, const char *as_typed);
