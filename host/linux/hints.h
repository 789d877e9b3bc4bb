/* Telling the user what a Linux program looked for and the host has. */
#pragma once

#include "host/linux/gather.h"

/* Goes by the tree that the target has sent back. */
void hints_print(struct mapping tree, const struct gathering *given);
