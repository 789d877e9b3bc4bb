#pragma once

#include "lib/job/settings.h"

/* Refuses events that no known processor has, as finding that out on the machine costs a walk and a boot. */
enum status stick_check_events(const struct settings *job);
