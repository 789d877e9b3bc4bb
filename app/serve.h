/* A target that stays up: it takes jobs from a person at a terminal, or from the host. */
#pragma once

#include <stddef.h>

/* Waits for the next job and writes its command line. The files that came with it become the machine's. */
void serve_next_job(char *line, size_t capacity);
