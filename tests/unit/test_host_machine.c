/* What the command makes of the machine that it runs on: its sysfs and QEMU's firmware descriptors, both
 * mocked. */
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/system/files.h"
#include "host/targets/firmware.h"
#include "host/targets/kvm.h"
#include "tests/unit/support/unit.h"

#define DEVICES "bus/event_source/devices/"
#define X86                                                                                                  \
    "\"interface-types\": [\"uefi\"], \"targets\": [{\"architecture\": \"x86_64\", \"machines\": "           \
    "[\"pc-q35-*\"]}]"
#define SPLIT(code, format)                                                                                  \
    "\"mapping\": {\"device\": \"flash\", \"executable\": {\"filename\": \"" code                            \
    "\", \"format\": \"" format "\"}, "                                                                      \
    "\"nvram-template\": {\"filename\": \"vars\", \"format\": \"raw\"}}"

static char folder[32];

static int enter_folder(void **state)
{
    (void)state;
    strcpy(folder, "/tmp/bareperf-test-XXXXXX");
    return !mkdtemp(folder) || chdir(folder) != 0 || setenv("XDG_CACHE_HOME", folder, 1) != 0;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static int leave_folder(void **state)
{
    (void)state;
    return chdir("/") != 0 || nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS) != 0;
}

static void put(const char *path, const char *text)
{
    char parent[128];
    for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
        snprintf(parent, sizeof parent, "%.*s", (int)(slash - path), path);
        mkdir(parent, 0700);
    }
    FILE *file = fopen(path, "w");
    fputs(text, file);
    fclose(file);
}

static void kvm_has_a_pmu_unless_the_host_has_two_kinds_of_core(void **state)
{
    (void)state;
    assert_false(kvm_has_pmu("none"));
    put("plain/" DEVICES "cpu/type", "4\n");
    assert_true(kvm_has_pmu("plain"));
    put("plain/module/kvm/parameters/enable_pmu", "N\n");
    assert_false(kvm_has_pmu("plain"));
    put("alder/" DEVICES "cpu_core/cpus", "0-11\n");
    assert_true(kvm_has_pmu("alder"));
    put("alder/" DEVICES "cpu_atom/cpus", "\n");
    assert_true(kvm_has_pmu("alder"));
    put("alder/" DEVICES "cpu_atom/cpus", "12-19\n");
    assert_false(kvm_has_pmu("alder"));
}

static void assert_firmware_is(const char *contents)
{
    char *path = firmware_from_descriptors((const char *[]){"absent", "etc", "usr", NULL});
    assert_non_null(path);
    const struct mapping image = map_path(path);
    assert_int_equal(image.size, strlen(contents));
    assert_memory_equal(image.bytes, contents, image.size);
    free(path);
}

static void the_first_descriptor_that_suits_is_taken(void **state)
{
    (void)state;
    put("vars", "V"), put("a", "A"), put("b", "B"), put("c", "C");
    put("usr/10.json", "{" X86 ", " SPLIT("c", "raw") ", \"features\": [\"requires-smm\"]}");
    put("usr/20.json", "{" X86 ", " SPLIT("c", "qcow2") "}");
    put("usr/21.json", "{" X86 ", " SPLIT("missing", "raw") "}");
    put("usr/22.json", "{" SPLIT("c", "raw") "}");
    put("usr/23.json", "[{\"targets\": 1");
    assert_null(firmware_from_descriptors((const char *[]){"usr", NULL}));
    put("usr/30.json", "{" X86 ", " SPLIT("a", "raw") "}");
    put("etc/40.json", "{" X86 ", " SPLIT("b", "raw") "}");
    assert_firmware_is("VA");
    put("etc/30.json", "");
    assert_firmware_is("VB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(kvm_has_a_pmu_unless_the_host_has_two_kinds_of_core, enter_folder,
                                        leave_folder),
        cmocka_unit_test_setup_teardown(the_first_descriptor_that_suits_is_taken, enter_folder, leave_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
