/* A target that stays up: it takes jobs from a person at a terminal, or from the host. */
#pragma once

#include "arch/x86/cpu.h"
#include "lib/util/message.h"

/* Waits for the next job and writes its command line. The files that came with it become the machine's. */
void serve_next_job(struct cpu *cpu, char *line, size_t capacity);
