/* Tells a file that was given to the wrong flag, and names the right one. */
#pragma once

#include "lib/job/settings.h"

/* Leaves a file that it does not recognise to the flag's own reader. */
enum status file_kinds_check(const struct settings *settings);
