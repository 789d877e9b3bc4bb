/* The target's commands. Each runs on the CPU that the user chose. */
#pragma once

#include "arch/x86/cpu.h"
#include "lib/job/settings.h"

enum status command_info(struct cpu *cpu, const struct settings *settings);
enum status command_events(struct cpu *cpu, const struct settings *settings); /* list and encode */
enum status command_verify(struct cpu *cpu, const struct settings *settings);
enum status command_doctor(struct cpu *cpu, const struct settings *settings);
enum status command_bench(struct cpu *cpu, const struct settings *settings);
enum status command_stat(struct cpu *cpu, const struct settings *settings);
enum status command_record(struct cpu *cpu, const struct settings *settings);

/* Runs under boot services, and returns to the shell. */
enum status command_boot(const struct settings *settings);
