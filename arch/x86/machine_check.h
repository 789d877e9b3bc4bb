/* Hardware errors, which may be raised on any CPU. */
#pragma once

#include <stdint.h>

#include "lib/base/text.h"

/* Context: #MC. Notes the first error that any CPU reports, and lets this one take another. */
void machine_check_note(unsigned cpu_index);

/* Says what was noted. False if there has been no machine check. */
bool machine_check_describe(struct text *text);
