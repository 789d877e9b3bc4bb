/* Getting a job to a running target. app/upload.c is the other end. */
#pragma once

#include "host/system/files.h"
#include "host/targets/target.h"

/* The job's files, each behind a struct link_file, as the target reads them. The caller frees the bytes. */
enum status upload_bundle(const struct job *job, struct mapping *bundle);

/* Sends one ENQ, and waits until a bareperf.efi of our version answers. `line` must be non-blocking. */
enum status upload_greet(struct line line, struct job *job);

/* Greets the target, sends the job and has it started. Creates the job's log, for what follows. */
enum status upload_job(struct line line, struct job *job);
