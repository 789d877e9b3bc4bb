/* The little that we need of a PDB: llvm-symbolizer reads the rest. */
#pragma once

#include "host/system/files.h"
#include "lib/object/pe.h"

/* Returns NULL, or what is wrong. */
const char *pdb_read_guid(struct mapping file, uint8_t guid[PE_GUID_BYTES]);

/* llvm-symbolizer opens a PDB only through an image that names it. This is an empty one, in a memory file. */
int pdb_make_stub(const char *path, const uint8_t guid[PE_GUID_BYTES]);
