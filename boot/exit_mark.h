/*
 * A UEFI variable that exists only while `doctor` tries ExitBootServices(), after which no disk can be
 * written. If it is found later, that attempt never ended.
 */
#pragma once

#include <stdbool.h>

/* Does nothing on a firmware that could not remove it again. */
void exit_mark_set(void);

/* Before or after ExitBootServices(). Returns whether it was there. */
bool exit_mark_remove(void);
