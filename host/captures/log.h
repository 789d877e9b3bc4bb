/* Reading one run from a log: a file, standard input or a stick, gzipped or not. */
#pragma once

#include "host/captures/capture.h"

/* `number` is from 1, or 0 for the last. Fills in the profile, the tail and if asked for the samples. */
enum status capture_read_run(struct capture *capture, unsigned number, bool with_samples);

/* Opens a file, or - for standard input. What comes through a pipe is kept in memory. */
enum status open_seekable(const char *path, int *file);
