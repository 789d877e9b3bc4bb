#include <string.h>

#include "arch/x86/core/cpuid_bits.h"
#include "host/events/models.h"
#include "tests/unit/support/event_helpers.h"

/* An Intel processor that, as real ones do, answers a leaf above its maximum with other data than zeros. */
struct intel {
    uint32_t maximum, signature, signature_ecx, features_edx;
    struct cpuid_leaf perfmon;
};

static struct cpuid_leaf read_intel(const void *context, uint32_t leaf, uint32_t subleaf)
{
    const struct intel *cpu = context;
    if (leaf > cpu->maximum)
        return (struct cpuid_leaf){UINT32_MAX, UINT32_MAX, UINT32_MAX, UINT32_MAX};
    switch (leaf) {
    case LEAF_VENDOR:
        return (struct cpuid_leaf){cpu->maximum, 0x756E6547, 0x6C65746E, 0x49656E69};
    case LEAF_SIGNATURE:
        return (struct cpuid_leaf){.eax = cpu->signature, .ecx = cpu->signature_ecx};
    case LEAF_FEATURES:
        return (struct cpuid_leaf){.eax = subleaf ? FEATURES1_EAX_PERFMON_EXT : 1, .edx = cpu->features_edx};
    default:
        return leaf == LEAF_PERFMON ? cpu->perfmon : (struct cpuid_leaf){0};
    }
}

static struct pmu identify(struct intel cpu)
{
    struct pmu pmu;
    pmu_identify(&pmu, &(struct cpuid_source){read_intel, &cpu});
    return pmu;
}

static const struct intel skylake = {0x16, 0x506E3, SIGNATURE_ECX_PDCM, 0, {0x07300404, 0, 0, 0x603}};

static void leaves_above_the_maximum_are_ignored(void **state)
{
    (void)state;
    struct pmu pmu = identify(skylake);
    assert_int_equal(pmu_counters(&pmu), 0x70000000F);
    assert_int_equal(pmu.cpu.core_type, CORE_TYPE_UNSTATED);
    assert_true(pmu.has_capabilities);

    struct intel limited = skylake;
    limited.maximum = 3;
    assert_int_equal(identify(limited).kind, PMU_NONE);
}

static void only_bare_metal_has_unreported_fixed_counters(void **state)
{
    (void)state;
    struct intel conroe = {0xA, 0x6F2, 0, 0, {0x07280202, 0, 0, 0}};
    assert_int_equal(identify(conroe).fixed_mask, 0x7);
    assert_int_equal(identify(conroe).fixed_width, 40);
    conroe.signature_ecx = SIGNATURE_ECX_HYPERVISOR;
    assert_int_equal(identify(conroe).fixed_mask, 0);
}

static void a_future_processor_works(void **state)
{
    (void)state;
    struct pmu pmu = identify((struct intel){0x16, 0x500F10, 0, 0, {0x07304009, 0, UINT32_MAX, 0x603}});
    assert_int_equal(pmu.cpu.family, 20);
    assert_null(pmu_core_name(&pmu));
    assert_int_equal(pmu.version, 9);
    assert_int_equal(pmu_counters(&pmu), low_bits(MAX_COUNTERS));
}

static void errata_follow_cpuid(void **state)
{
    (void)state;
    struct intel cpu = skylake;
    cpu.features_edx = FEATURES_EDX_TSX_FORCE_ABORT;
    assert_int_equal(identify(cpu).errata, ERRATUM_TSX_USES_PMC3);
    assert_int_equal(identify(cpu).gp_mask, 0xF);
    cpu.features_edx |= FEATURES_EDX_RTM_ALWAYS_ABORT;
    assert_int_equal(identify(cpu).errata, 0);

    struct intel sandy_bridge = {0xD, 0x206A7, 0, 0, {0x07300403, 0, 0, 0x603}};
    assert_int_equal(identify(sandy_bridge).errata, ERRATUM_SIBLING_LEAK);
    sandy_bridge.perfmon.eax = 0x07300803;
    assert_int_equal(identify(sandy_bridge).errata, 0);
}

static void events_follow_cpuid(void **state)
{
    (void)state;
    static struct event_list list;
    struct pmu pmu = identify((struct intel){0xB, 0x106A4, 0, 0, {0x07300403, 0x45, 0, 0x603}});
    assert_true(
        event_parse(&list, "branch-misses,bus-cycles,cycles", &pmu, (struct event_tables){0}, fresh_error()));
    assert_int_equal(list.events[0].config, 0x7F89);
    assert_has_text(list.events[1].unsupported, "CPUID");
    assert_int_equal(list.events[2].counters, FIXED(1));
}

static void each_model_has_its_registers(void **state)
{
    (void)state;
    static const struct {
        const char *model, *core;
        counter_set counters;
        uint32_t last_select, global_ack;
        enum unmask_order unmask;
    } cases[] = {
        {"yonah", "Yonah", 0x3, 0x187, 0, UNMASK_EARLY},
        {"Sandy Bridge", "Sandy Bridge", 0x70000000F, 0x189, 0x390, UNMASK_EARLY},
        {"genuineintel-6-3c", "Haswell", 0x70000000F, 0x189, 0x390, UNMASK_LATE},
        {"alderlake/0", "Golden Cove", 0xF000000FF, 0x18D, 0x390, UNMASK_LATE},
        {"alderlake/1", "Gracemont", 0x70000003F, 0x18B, 0x390, UNMASK_MID},
        {"lunarlake/1", "Skymont", 0x77000000FF, 0x191D, 0x390, UNMASK_MID},
        {"arrowlake-h/2", "Crestmont", 0x7000000FF, 0x18D, 0x390, UNMASK_MID},
        {"k10", "K10", 0xF, 0xC0010003, 0, UNMASK_EARLY},
        {"hygon", "Zen 1", 0x3F, 0xC001020A, 0, UNMASK_EARLY},
        {"AuthenticAMD-25-11-1", "Zen 4", 0x3F, 0xC001020A, 0xC0000302, UNMASK_EARLY},
        {"Shanghai-7-3B", "ZX-E", 0x70000000F, 0x189, 0x390, UNMASK_EARLY},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct pmu pmu = pmu_of_model(cases[i].model);
        assert_string_equal(pmu_core_name(&pmu), cases[i].core);
        assert_int_equal(pmu_counters(&pmu), cases[i].counters);
        assert_int_equal(pmu.selects.first + (bit_count(pmu.gp_mask) - 1) * pmu.selects.stride,
                         cases[i].last_select);
        assert_int_equal(pmu.global_ack, cases[i].global_ack);
        assert_int_equal(pmu.unmask, cases[i].unmask);
    }
    assert_int_equal(pmu_of_model("netburst").kind, PMU_NONE);
}

static void names_agree_with_the_virtual_pmu(void **state)
{
    (void)state;
    FILE *list = fopen("qemu/models.txt", "r");
    assert_non_null(list);
    unsigned checked = 0;
    for (char line[256], name[64], model[64]; fgets(line, sizeof line, list);) {
        if (line[0] == '#' || sscanf(line, "%63s %63s", name, model) != 2)
            continue;
        struct cpu_id cpu = pmu_of_model(name).cpu;
        snprintf(line, sizeof line, "%s-%u-%X-%X", cpu.vendor_name, cpu.family, cpu.model, cpu.stepping);
        assert_string_equal(line, model);
        checked++;
    }
    fclose(list);
    assert_true(checked);
}

static void bad_models_are_explained(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"skylke", "did you mean 'skylake'"},      {"", "unknown model"},
        {"GenuineIntel-6", "VENDOR-FAMILY-MODEL"}, {"AuthenticAMD-1A-2", "in decimal"},
        {"GenuineIntel-6-155", "is not"},          {"GenuineIntel-6-55-4-1", "is not"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct pmu pmus[MAX_CORE_TYPES];
        struct text *error = fresh_error();
        assert_int_equal(model_pmus(cases[i][0], pmus, error), 0);
        assert_has_text(error->chars, cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(leaves_above_the_maximum_are_ignored),
        cmocka_unit_test(only_bare_metal_has_unreported_fixed_counters),
        cmocka_unit_test(a_future_processor_works),
        cmocka_unit_test(errata_follow_cpuid),
        cmocka_unit_test(events_follow_cpuid),
        cmocka_unit_test(each_model_has_its_registers),
        cmocka_unit_test(names_agree_with_the_virtual_pmu),
        cmocka_unit_test(bad_models_are_explained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
