#include "host/targets/kvm.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* Some cloud guests have /dev/kvm without VMX or SVM. It creates a machine, but cannot run the firmware. */
static bool has_vmx_or_svm(void)
{
    FILE *cpuinfo = fopen("/proc/cpuinfo", "re");
    char word[64];
    bool found = false;
    while (cpuinfo && !found && fscanf(cpuinfo, "%63s", word) == 1)
        found = strcmp(word, "vmx") == 0 || strcmp(word, "svm") == 0;
    if (cpuinfo)
        fclose(cpuinfo);
    return found;
}

const char *kvm_obstacle(void)
{
    if (!has_vmx_or_svm())
        return "this processor offers no VMX or SVM for KVM";
    int kvm = open("/dev/kvm", O_RDWR | O_CLOEXEC);
    if (kvm < 0)
        return errno == EACCES ? "you may not open /dev/kvm (join the kvm group)" : "there is no /dev/kvm";
    int machine = ioctl(kvm, KVM_CREATE_VM, 0);
    close(kvm);
    if (machine < 0)
        return "KVM refuses to create a machine";
    close(machine);
    return NULL;
}

/* A hybrid host has cpu_core and cpu_atom instead, and KVM gives its guests no PMU. */
bool kvm_has_pmu(void)
{
    FILE *parameter = fopen("/sys/module/kvm/parameters/enable_pmu", "re");
    bool disabled = parameter && fgetc(parameter) == 'N';
    if (parameter)
        fclose(parameter);
    return !disabled && access("/sys/bus/event_source/devices/cpu", F_OK) == 0;
}
