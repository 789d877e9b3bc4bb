#pragma once

#include "arch/x86/cpu.h"
#include "lib/util/message.h"

/*
 * Leaves the firmware, or only suspends it; lists the CPUs; and runs `job` on the first. Its result ends the
 * run. Returns only if the machine is still the firmware's.
 */
enum status take_over(enum status (*job)(struct cpu *cpu), bool keep_firmware);
