/* UEFI's device paths as text. */
#pragma once

#include "lib/base/bytes.h"

#define GUID_BYTES      16U
#define GUID_TEXT_BYTES 37U

/* "PciRoot(0x0)/Pci(0x14,0x0)". A path that is cut short ends in "...". */
void device_path_format(struct bytes path, char *text, size_t capacity);

void guid_format(struct bytes guid, char text[GUID_TEXT_BYTES]);
