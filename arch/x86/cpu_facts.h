/* What /proc/cpuinfo tells of the calling CPU. */
#pragma once

#define CPU_NAME_SIZE  49U
#define CPU_FLAGS_SIZE 1024U

/* An APIC ID, shifted right by these, is its core's or its package's. */
struct topology {
    unsigned core_shift, package_shift;
};

struct topology cpu_facts_topology(void);

void cpu_facts_name(char name[CPU_NAME_SIZE]);

/* Linux's names for the instructions that a program can use, each after a space. */
void cpu_facts_flags(char flags[CPU_FLAGS_SIZE]);
