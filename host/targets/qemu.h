#pragma once

#include "host/system/process.h"
#include "host/targets/target.h"

#define DEFAULT_MEMORY_BYTES (UINT64_C(1) << 30)

const char *qemu_firmware(void);

/* The command that boots bareperf.efi with the job, and has the serial line as its standard input and output.
 */
enum status qemu_command(arguments *command, enum target target, const struct settings *settings,
                         const struct job *job);
