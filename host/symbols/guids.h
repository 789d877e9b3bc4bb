/* Names for the modules that a firmware's FPDT gave only by GUID. */
#pragma once

#include "lib/job/settings.h"
#include "lib/profile/profile.h"

/* From each Guid.xref of edk2's in the folders among `paths`. */
void guids_name_spans(struct profile *profile, const struct texts *paths);
