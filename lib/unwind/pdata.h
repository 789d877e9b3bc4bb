/* The unwind tables of x64 PE images. */
#pragma once

#include "lib/object/image.h"

/* False also if edk2's GenFw has zeroed it. */
bool pdata_is_present(const struct boot_image *image);

/*
 * The rule for when RIP is `ip`, in the function that holds `address`. Those differ for a caller, whose call
 * may be the last thing in it. A leaf that leaves RSP alone has no entry, and so no rule.
 */
struct return_rule pdata_find(const struct boot_image *image, uint64_t address, uint64_t ip);
