/* Finds a module's file in the firmware volumes. */
#pragma once

#include "lib/object/pe.h"

/* File types of the PI specification's firmware file system (FFS). */
enum {
    FFS_SEC_CORE = 3,
    FFS_PEI_CORE = 4,
    FFS_DXE_CORE = 5,
    FFS_PEIM = 6,
    FFS_SMM = 10,
    FFS_SMM_CORE = 13,
};

struct ffs_file {
    unsigned type;
    char name[64]; /* its user-interface name, or else its GUID */
};

bool volume_is_in(struct bytes region);

/* Looks through every uncompressed volume in `region` for the file that `image` was loaded from. */
bool volume_find_file(struct bytes region, const struct pe *image, struct ffs_file *module);
