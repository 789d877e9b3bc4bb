#pragma once

#include <stdbool.h>

/* NULL if KVM looks able to run an x86-64 guest here, else why not. */
const char *kvm_obstacle(void);

/* `sys` is where sysfs is mounted. */
bool kvm_has_pmu(const char *sys);
