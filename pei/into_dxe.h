/* Sampling on through the DXE core's start, until the boot driver takes the recorder over. */
#pragma once

#include "lib/base/pei_record.h"
#include "pei/services.h"

/* Our gate, and the list's end. */
extern const struct vector_handoff kept_vectors[2];

/*
 * At the end of PEI, while the recorder runs. False, with nothing changed, unless the boot driver is the
 * first that DXE will start: only it can stop the NMIs before a driver replaces the GDT.
 */
bool sample_into_dxe(pei_handle pei, struct pei_record *record);
