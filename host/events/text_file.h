/* Text files as editors and shells save them. */
#pragma once

#include "lib/base/text.h"

/* The file as UTF-8 with no byte-order mark, from malloc. NULL on an error. */
char *text_file_read(const char *path, struct text *error);

/* Cuts the next line off `*rest`, and returns it without the white space at its ends. NULL after the last. */
char *text_file_line(char **rest);

char *text_trim(char *string);
