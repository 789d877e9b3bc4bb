#pragma once

#include "host/system/process.h"
#include "lib/util/message.h"

/* Keeps that QEMU running, with its serial line on the private socket of the target `served`, until a signal.
 */
enum status serve_run(arguments *command);
