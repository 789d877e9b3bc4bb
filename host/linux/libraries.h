/*
 * The shared libraries that a Linux program needs. Its dynamic linker is not run to find them. If one is
 * missing we only remark on it, and leave it to that linker to fail.
 */
#pragma once

#include "host/linux/gather.h"

/* Adds the dynamic linker, the files in which that looks things up, and the libraries. `path` has no links.
 */
void libraries_add_for_program(struct gathering *gathering, const char *path);

/* If the file is a shared object, which the program may load, adds the libraries that it needs. */
void libraries_add_for_plugin(struct gathering *gathering, const char *path);
