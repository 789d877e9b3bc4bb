/* The files of a boot stick: docs/stick.md. */
#pragma once

#include "lib/base/bytes.h"

/* Beside bareperf.efi. The job's other files are there too: "bareperf." and the last part of their link.h
 * name. */
#define STICK_JOB         "bareperf.job"
#define STICK_FILE_PREFIX "bareperf."
#define STICK_PROGRAM     "%s.elf"

/* At the top of the volume. Each run is added to it. */
#define STICK_LOG "bareperf.log"

/* The one command of a job file as an editor saved it, for words_split(). False after complaining. */
bool stick_job_decode(char *line, size_t capacity, struct bytes file);
