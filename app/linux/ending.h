/* Saying how the program ended, and where. */
#pragma once

#include "app/program/run.h"

/* For run_end(). The process's memory must still be there. */
enum status ending_report(struct run *run);
