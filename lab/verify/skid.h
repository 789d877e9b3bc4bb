/* Does every overflow interrupt, and how many instructions late? */
#pragma once

#include "lab/verify/verdicts.h"

#define NO_LVTPC "LVTPC belongs to someone else"

void skid_check(const struct rig *rig, struct verdicts *verdicts);
