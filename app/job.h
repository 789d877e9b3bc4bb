/* One command, from its settings to its status. */
#pragma once

#include "arch/x86/cpu.h"
#include "lib/job/settings.h"

/* Runs it on the CPU that the settings name. */
enum status job_run(struct cpu *caller, const struct settings *settings);

/* Marks the CPUs of a list such as "0,2-3" or "all". Returns the first, or NO_CPU after complaining. */
uint64_t job_choose_cpus(const char *list, bool chosen[]);
