/* What surrounds the work that MP services give to another processor. */
#pragma once

#include "boot/hooks/resident.h"

/* On the boot processor, before any other calls other_cpus_run(). */
void other_cpus_prepare(void);

void other_cpus_run(const struct other_work *work, unsigned number);
