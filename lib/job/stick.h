/* The files of a boot stick: docs/stick.md. */
#pragma once

#include "lib/base/bytes.h"
#include "lib/util/message.h"

/*
 * These lie beside bareperf.efi. Any other file of the job is named STICK_FILE_PREFIX and then the last
 * component of its name in link.h.
 */
#define STICK_JOB         "bareperf.job"
#define STICK_FILE_PREFIX "bareperf."
#define STICK_PROGRAM     "%s.elf"

/* In the root folder of the volume. Each run is appended to it. */
#define STICK_LOG "bareperf.log"

/* The same for `doctor`, whose file holds nothing of any other job's. */
#define STICK_DOCTOR "doctor.txt"

/* Extracts the single command of a job file, in UTF-8 or UTF-16, as a line for words_parse(). */
enum status stick_decode_job(char *line, size_t capacity, struct bytes file);
