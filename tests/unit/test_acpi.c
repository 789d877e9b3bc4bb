/* Reading the processors from ACPI's tables. */
#include "arch/x86/acpi.h"
#include "tests/unit/support/unit.h"

#define LISTED_CPUS 600U

static void cpus_past_the_limit_are_counted(void **state)
{
    (void)state;
    static struct {
        char signature[4];
        uint32_t length, rest_of_header[9];
        struct x2apic_entry {
            uint8_t type, length;
            uint32_t id, enabled, uid;
        } cpus[LISTED_CPUS];
    } madt = {.signature = "APIC", .length = sizeof madt};
    for (uint32_t i = 0; i < LISTED_CPUS; i++)
        madt.cpus[i] =
            (struct x2apic_entry){.type = 9, .length = 16, .id = i, .enabled = i + 1 < LISTED_CPUS};
    const struct __attribute__((packed)) {
        char signature[4];
        uint32_t length, rest_of_header[7];
        const void *table;
    } xsdt = {.signature = "XSDT", .length = sizeof xsdt, .table = &madt};
    const struct {
        uint8_t start[24];
        const void *xsdt;
    } rsdp = {{[15] = 2}, &xsdt};

    static struct acpi acpi;
    acpi_read(&acpi, &rsdp);
    assert_int_equal(acpi.cpu_count, MAX_CPUS);
    assert_int_equal(acpi.cpus_past_limit, LISTED_CPUS - 1 - MAX_CPUS);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(cpus_past_the_limit_are_counted)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
