/* What the boot driver needs on a board, and not under a host that watches it. */
#pragma once

#include "boot/hooks/resident.h"
#include "lib/base/pei_record.h"

/* ---- In early_start.c ---- */

/*
 * False if the firmware has yet to set up its descriptor tables and its timer. `start` is then called as soon
 * as it has, when the next driver is loaded. Until then the PEI module's recorder goes on, if it is running.
 */
bool early_start_is_over(int (*start)(void));

/* ---- In pei_record.c ---- */

/* NULL unless bareperf-pei.efi has run to the end of PEI. */
struct pei_record *pei_record_find(void);

/* The PEI module around `address`, which is added to `map` if need be. NULL if there is none. */
struct boot_image *pei_record_image(const struct pei_record *record, struct image_map *map, uint64_t address);

/* ---- In delivery.c ---- */

/* Call it first, while the firmware can allocate. */
void delivery_prepare(void);

/*
 * At TPL_NOTIFY or below. As soon as the TPL allows, `log` is published as an ACPI table for the OS, and with
 * `to_disk` added to the log on the disk that the driver was loaded from.
 */
void delivery_begin(struct bytes log, bool to_disk);

/* ---- In screen.c ---- */

/* From now on it notes the frame buffer and the firmware's font. */
void screen_watch(void);

/* Draws over the top of the screen, with no call to the firmware. Does nothing if there is none. */
void screen_show(struct bytes text);
