/* Reading the program's memory in an NMI. */
#pragma once

#include "lib/code/code.h"

/* For a struct caller_finder, with the address space as the context: the page that holds `address`. */
struct code readable_page(const void *space, uintptr_t address);
