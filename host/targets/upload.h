#pragma once

#include "host/targets/target.h"

/* Finds bareperf.efi at the other end of `line`, and gets it to start the job. What follows is in the job's
 * log. */
enum status upload_job(struct line line, struct job *job);
