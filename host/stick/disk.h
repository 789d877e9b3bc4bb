/* A GPT disk with one FAT partition, made and read with sfdisk and mtools. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "lib/util/message.h"

/* Makes the empty file `disk` one. False after complaining. */
bool disk_format(int disk, uint64_t size);

/* Copies `file` into the folder that firmware boots a removable disk from. False after complaining. */
bool disk_add(int disk, const char *name, int file);

/* Whether `path`, a file or a device, has a GPT. */
bool disk_is_image(const char *path);

/* What the runs have added to its first partition. NULL after complaining. */
FILE *disk_open_log(const char *path);
