/* What we make of a board's tables and CPUID, of --avoid, and of the marks in a log. */
#include <stdlib.h>
#include <string.h>

#include "arch/x86/mwait.h"
#include "arch/x86/nodes.h"
#include "lib/base/random.h"
#include "lib/job/avoid.h"
#include "lib/job/steps.h"
#include "tests/unit/support/unit.h"

#define MIB(n) ((uint64_t)(n) << 20)

static struct {
    uint8_t bytes[512];
    size_t size;
} srat;

static void put(size_t offset, uint64_t value, size_t size)
{
    memcpy(srat.bytes + srat.size + offset, &value, size);
}

static void add_memory(uint32_t node, uint64_t start, uint64_t end, bool enabled)
{
    put(0, 1 | 40 << 8, 2), put(2, node, 4), put(8, start, 8), put(16, end - start, 8), put(28, enabled, 4);
    srat.size += 40;
}

/* Node 0x105 has two ranges, and node 9 only a sliver. */
static struct acpi two_sockets(void)
{
    memset(&srat, 0, sizeof srat);
    srat.size = 48;
    put(0, 0 | 16 << 8, 2), put(2, 5, 1), put(3, 7, 1), put(4, 1, 4), put(9, 1, 3);
    srat.size += 16;
    put(0, 2 | 24 << 8, 2), put(4, 2, 4), put(8, 300, 4), put(12, 1, 4);
    srat.size += 24;
    add_memory(3, 0, MIB(4096), false);
    add_memory(0x105, 0, MIB(100), true);
    add_memory(2, MIB(100), MIB(1000), true);
    add_memory(0x105, MIB(1000), MIB(1200), true);
    add_memory(9, MIB(1200), MIB(1210), true);
    return (struct acpi){.srat = bytes_over(srat.bytes, srat.size)};
}

static void a_cpu_has_the_node_that_the_srat_gives(void **state)
{
    (void)state;
    const struct acpi acpi = two_sockets();
    assert_int_equal(acpi_node_of_cpu(&acpi, 7), 0x105);
    assert_int_equal(acpi_node_of_cpu(&acpi, 300), 2);
    assert_int_equal(acpi_node_of_cpu(&acpi, 44), 0);
}

static void a_free_range_is_split_among_the_nodes(void **state)
{
    (void)state;
    const struct acpi acpi = two_sockets();
    struct nodes nodes = {0};
    nodes_offer(&nodes, &acpi, (struct arena){MIB(2), MIB(1210)});
    nodes_settle(&nodes, 0x105);
    assert_int_equal(nodes.count, 2);
    assert_int_equal(nodes.items[0].id, 0x105);
    assert_memory_equal(&nodes.items[0].memory, (&(struct arena){MIB(1000), MIB(1200)}),
                        sizeof(struct arena));
    assert_memory_equal(&nodes.items[1].memory, (&(struct arena){MIB(100), MIB(1000)}), sizeof(struct arena));
    nodes_settle(&nodes, 9);
    assert_int_equal(nodes.items[0].id, 2);
}

static void with_no_srat_the_largest_range_is_taken_however_small(void **state)
{
    (void)state;
    struct nodes nodes = {0};
    nodes_offer(&nodes, &(struct acpi){0}, (struct arena){MIB(2), MIB(1)});
    nodes_offer(&nodes, &(struct acpi){0}, (struct arena){MIB(10), MIB(40)});
    nodes_offer(&nodes, &(struct acpi){0}, (struct arena){MIB(50), MIB(60)});
    nodes_settle(&nodes, 0);
    assert_int_equal(nodes.count, 1);
    assert_int_equal(nodes.items[0].memory.low, MIB(10));
}

static void a_damaged_srat_gives_only_memory_that_was_offered(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (unsigned round = 0; round < 5000; round++) {
        struct acpi acpi = two_sockets();
        const size_t size = 1 + random_below(&random, srat.size);
        uint8_t *copy = memcpy(malloc(size), srat.bytes, size);
        for (unsigned i = 0; i < 4; i++)
            copy[random_below(&random, size)] = (uint8_t)random_below(&random, 256);
        acpi.srat = bytes_over(copy, size);
        struct nodes nodes = {0};
        nodes_offer(&nodes, &acpi, (struct arena){MIB(2), MIB(1210)});
        nodes_settle(&nodes, acpi_node_of_cpu(&acpi, 300));
        assert_true(nodes.count > 0);
        for (const struct node *node = nodes.items; node < nodes.items + nodes.count; node++) {
            assert_true(MIB(2) <= node->memory.low && node->memory.low < node->memory.high &&
                        node->memory.high <= MIB(1210));
            for (const struct node *other = nodes.items; other < node; other++)
                assert_true(other->memory.high <= node->memory.low || node->memory.high <= other->memory.low);
        }
        free(copy);
    }
}

static struct processor {
    uint32_t vendor, features, states, power, hint;
} processor;

static struct cpuid_leaf fake_cpuid(uint32_t leaf, uint32_t subleaf)
{
    (void)subleaf;
    return leaf == LEAF_VENDOR      ? (struct cpuid_leaf){.eax = 0x16, .ebx = processor.vendor}
           : leaf == LEAF_SIGNATURE ? (struct cpuid_leaf){.ecx = processor.features}
           : leaf == LEAF_MWAIT     ? (struct cpuid_leaf){.ecx = 3, .edx = processor.states}
                                    : (struct cpuid_leaf){.eax = 0x80000008, .edx = processor.power};
}

static void the_deepest_c_state_is_chosen_where_that_is_safe(void **state)
{
    (void)state;
    static const struct processor cases[] = {
        {VENDOR_EBX_INTEL, 8, 0x11142120, 0x100, 0x60},
        {VENDOR_EBX_INTEL, 8, 0x00002020, 0x100, 0x21},
        {VENDOR_EBX_INTEL, 8, 0x00000003, 0x100, NO_MWAIT},
        {VENDOR_EBX_INTEL, 8, 0x00022220, 0, NO_MWAIT},
        {VENDOR_EBX_INTEL, 0, 0x00002020, 0x100, NO_MWAIT},
        {VENDOR_EBX_INTEL, 0x80000008, 0x00002020, 0x100, NO_MWAIT},
        {0x68747541, 8, 0x00000011, 0x100, NO_MWAIT},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        processor = cases[i];
        assert_int_equal(mwait_deepest_hint(fake_cpuid), processor.hint);
    }
}

static void any_list_of_parts_is_read_back(void **state)
{
    (void)state;
    unsigned parsed;
    for (unsigned avoided = 1; avoided < 2 * AVOID_PMI; avoided++) {
        char chars[64];
        struct text list = text_over(chars, sizeof chars);
        avoid_format(&list, avoided);
        assert_int_equal(avoid_parse(chars, &parsed), STATUS_OK);
        assert_int_equal(parsed, avoided);
    }
    static const char *const bad[] = {"", "hpet,", "hp", "hpets"};
    for (size_t i = 0; i < LENGTH(bad); i++)
        assert_int_equal(avoid_parse(bad[i], &parsed), STATUS_BAD_INPUT);
}

static struct bytes log_of(const char *text)
{
    return bytes_over(text, strlen(text));
}

static void a_step_is_unfinished_until_it_or_the_examination_ends(void **state)
{
    (void)state;
#define TWO_STARTS                                                                                           \
    "bareperf: trying: a\r\nbareperf: skipped: a\nbareperf: trying: ab\nbareperf: passed: ab\nbareperf: "    \
    "trying: c"
    assert_true(steps_unfinished(log_of(TWO_STARTS), "a"));
    assert_false(steps_unfinished(log_of(TWO_STARTS), "ab"));
    assert_true(steps_unfinished(log_of(TWO_STARTS), "c"));
    assert_false(steps_unfinished(log_of(TWO_STARTS "\nbareperf: " DOCTOR_END "\r\n"), "a"));
    assert_true(slice_is(steps_last(log_of(TWO_STARTS "\r\n")), "c"));
    assert_int_equal(steps_last(log_of(TWO_STARTS "\r\n  \n")).length, 0);
    assert_int_equal(steps_last(log_of("")).length, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cpu_has_the_node_that_the_srat_gives),
        cmocka_unit_test(a_free_range_is_split_among_the_nodes),
        cmocka_unit_test(with_no_srat_the_largest_range_is_taken_however_small),
        cmocka_unit_test(a_damaged_srat_gives_only_memory_that_was_offered),
        cmocka_unit_test(the_deepest_c_state_is_chosen_where_that_is_safe),
        cmocka_unit_test(any_list_of_parts_is_read_back),
        cmocka_unit_test(a_step_is_unfinished_until_it_or_the_examination_ends),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
