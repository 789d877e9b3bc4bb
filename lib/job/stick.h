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

/* Replaces the end of a log that does not fit. */
#define STICK_FULL                                                                                           \
    "\r\n" MESSAGE_PREFIX ERROR_PREFIX "the disk is full, so the rest of this job is missing\r\n"

/* Beside the log, once a `boot` job has set a boot to be profiled. */
#define STICK_ARMED "bareperf.armed"

/* Begins the error that takes the place of that boot's capture. The reason follows. */
#define STICK_NO_CAPTURE "a boot was armed, and no capture came: "

/* The signature of the ACPI table in which the OS finds that boot's log. */
#define BOOT_TABLE "BPRF"

/* As the log, but for `doctor`, whose file holds nothing of any other job's. */
#define STICK_DOCTOR "doctor.txt"

/* Extracts the single command of a job file, in UTF-8 or UTF-16, as a line for words_parse(). */
enum status stick_decode_job(char *line, size_t capacity, struct bytes file);
