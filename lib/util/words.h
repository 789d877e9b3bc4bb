/*
 * A command line as text. White space separates words, "double quotes" keep a word together, and inside
 * quotes a backslash escapes a quote or a backslash.
 */
#pragma once

#include <stdio.h>

#include "lib/util/message.h"

#define MAX_ARGUMENTS    1000U
#define MAX_WORDS        (MAX_ARGUMENTS + 200U) /* the program's arguments and our own options */
#define MAX_COMMAND_LINE 65536U

/* Splits `line` in place. `words` ends with NULL, like argv. */
enum status words_parse(char *line, char *words[MAX_WORDS + 1]);

/* Writes `word`, quoted so that words_parse() gives it back, and then a space. */
void words_quote(FILE *out, const char *word);
