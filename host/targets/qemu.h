#pragma once

#include "host/system/process.h"
#include "host/targets/firmware.h"
#include "host/targets/target.h"

#define DEFAULT_MEMORY_BYTES (UINT64_C(1) << 30)

/* The UART is the character device `line`. This puts it on QEMU's standard input and output. */
#define QEMU_STDIO_LINE "stdio,id=line,signal=off"

/*
 * The command that boots bareperf.efi. The caller adds the character device `line` and the memory `channel`.
 * For a job with a `boot` function it is the bare machine, with the job's files in fw_cfg for the DXE driver.
 */
enum status qemu_command(arguments *command, enum target target, const struct job *job);
