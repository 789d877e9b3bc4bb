/* `doctor`: docs/hardware.md. */
#pragma once

#include "lib/job/settings.h"

/*
 * The steps that come before the machine is taken over. Returns false if that is to be skipped, and then the
 * examination is over. command_doctor() does the rest, or all that it can if this was not called.
 */
bool doctor_begin(const struct settings *settings);
