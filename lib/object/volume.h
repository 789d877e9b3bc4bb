/* Finding a module in the firmware volumes. */
#pragma once

#include "lib/object/pe.h"

/* The PI specification's file types. */
enum {
    MODULE_SEC_CORE = 3,
    MODULE_PEI_CORE = 4,
    MODULE_DXE_CORE = 5,
    MODULE_PEIM = 6,
};

struct module {
    unsigned type;
    char name[64]; /* its user-interface name, or else its GUID */
};

/* Looks through every uncompressed volume in `region` for the file that `image` was loaded from. */
bool volume_find_module(struct bytes region, const struct pe *image, struct module *module);
