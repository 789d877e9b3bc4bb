/* Which files a result may replace. */
#pragma once

#include "lib/util/message.h"

/*
 * Before any work is done: can `path` be written, and is it none of `inputs`, which ends with NULL, nor
 * standard input? Nor may it be a source, a binary or a capture, which nobody means to replace with a result.
 */
enum status check_output(const char *path, const char *const *inputs);

/* The same for a capture or a stick. It may replace another, which is kept as PATH.old, so that must be no
 * input. */
enum status check_kept_output(const char *path, const char *const *inputs);
