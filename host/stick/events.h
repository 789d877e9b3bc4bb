#pragma once

#include "lib/job/settings.h"

/* Refuses events that no known processor has, so that the user need not boot the stick to find a typo. */
enum status stick_check_events(const struct settings *job);
