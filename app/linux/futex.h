/* Futexes. With one process, an address is enough to name one. */
#pragma once

#include "app/linux/process.h"

/* Wakes whoever joins the thread, and whoever waits for a robust mutex that it holds. */
void futex_end_thread(const struct task *task);
