/* Takes the names of a capture's functions from a file. */
#pragma once

#include "host/symbols/sources.h"

/* They replace the names that the target sent for the same code, which may be guesses, or cut short. */
enum status functions_add(struct profile *profile, const struct symbol_source *source);

/* Copies both strings. `file` may be NULL or empty. */
void functions_add_one(struct profile *profile, struct symbol function, const char *file);

/* glibc's symbols have their versions in their names. */
void functions_drop_version(char *name);
