#include "host/targets/kvm.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/kvm.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/util/alloc.h"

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

/* EOF if there is no such file. */
static int first_byte(const char *sys, const char *name)
{
    char *path = format_string("%s/%s", sys, name);
    FILE *file = fopen(path, "re");
    const int byte = file ? fgetc(file) : EOF;
    if (file)
        fclose(file);
    free(path);
    return byte;
}

/*
 * From Alder Lake on, Linux has cpu_core and cpu_atom for a model whatever cores the part has. KVM gives its
 * guests no PMU only if there are both kinds.
 */
bool kvm_has_pmu(const char *sys)
{
    return first_byte(sys, "module/kvm/parameters/enable_pmu") != 'N' &&
           (first_byte(sys, "bus/event_source/devices/cpu/type") != EOF ||
            (isdigit(first_byte(sys, "bus/event_source/devices/cpu_core/cpus")) != 0) !=
                (isdigit(first_byte(sys, "bus/event_source/devices/cpu_atom/cpus")) != 0));
}
