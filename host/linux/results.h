/* What a Linux program has left behind: the tree that the target sends back. Nothing in that is trusted. */
#pragma once

#include "host/linux/gather.h"

/* Makes the folder, so that a run is not wasted on one that cannot be written. */
enum status results_check_folder(const char *folder);

/*
 * Mentions the files that the program missed and that we have, and saves those that it wrote in `folder`,
 * unless that is NULL. Nothing that it has read is replaced. `given` is what it was given; it is empty if
 * that is not known.
 */
enum status results_take(struct mapping tree, const char *folder, const struct gathering *given);
