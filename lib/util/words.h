/* A command line as text: words apart by white space, "double quotes" to join them, and \ to escape within
 * those. */
#pragma once

#include <stdio.h>

#define MAX_ARGUMENTS    1000U
#define MAX_WORDS        (MAX_ARGUMENTS + 200U) /* with our own options */
#define MAX_COMMAND_LINE 65536U

/* Splits `line` in place, and ends `words` with NULL. Returns the count, or -1 after complaining. */
int words_split(char *line, char *words[MAX_WORDS + 1]);

/* Writes `word` so that words_split() gives it back, and then a space. */
void words_quote(FILE *out, const char *word);
