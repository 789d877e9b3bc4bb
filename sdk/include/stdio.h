/* What newlib's lacks. Old programs have a getline() of their own, which a strict -std lets them keep. */
#pragma once

#include_next <stdio.h>

#if __POSIX_VISIBLE >= 200809
ssize_t getline(char **line, size_t *capacity, FILE *stream);
ssize_t getdelim(char **line, size_t *capacity, int delimiter, FILE *stream);
#endif
