/* Finding OVMF, which each distribution keeps somewhere else. */
#pragma once

/* One flash image. If none is found, it is the path that Debian would have. */
const char *qemu_firmware(void);

/*
 * The first firmware that suits a local guest, among the descriptors in `folders`. That list ends with NULL,
 * and a file in one folder hides its namesakes in later ones. From malloc, or NULL.
 */
char *firmware_from_descriptors(const char *const *folders);
