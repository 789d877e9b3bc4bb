/* The little that we need of a PDB: llvm-symbolizer reads the rest. */
#pragma once

#include "host/system/files.h"
#include "lib/object/pe.h"

/* `*machine` is as in a PE header, or 0. */
bool pdb_identify(struct mapping file, uint8_t guid[PE_GUID_BYTES], uint16_t *machine, struct text *error);

/*
 * llvm-symbolizer opens a PDB only through a PE image that refers to it. This makes such an image, with no
 * code, and returns the descriptor of its memory file.
 */
int pdb_make_stub(const char *path, const uint8_t guid[PE_GUID_BYTES]);
