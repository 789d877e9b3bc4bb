#include <stdlib.h>
#include <string.h>

#include "host/events/cpuid_dump.h"
#include "tests/unit/support/event_helpers.h"

#define ALDER_LAKE(core_type)                                                                                \
    "   0x00000000 0x00: eax=0x00000020 ebx=0x756e6547 ecx=0x6c65746e edx=0x49656e69\n"                      \
    "   0x00000001 0x00: eax=0x00090672 ebx=0x00000000 ecx=0x00008000 edx=0x00000000\n"                      \
    "   0x00000007 0x00: eax=0x00000001 ebx=0x00000000 ecx=0x00000000 edx=0x00008000\n"                      \
    "   0x0000000a 0x00: eax=0x07300605 ebx=0x00000000 ecx=0x00000007 edx=0x00008603\n"                      \
    "   0x0000001a 0x00: eax=0x" core_type "000001 ebx=0x00000000 ecx=0x00000000 edx=0x00000000\n"

static const char hybrid[] =
    "CPU 0:\n" ALDER_LAKE("40") "CPU 1:\n" ALDER_LAKE("40") "CPU 2:\n" ALDER_LAKE("20");

static void assert_hybrid(const void *bytes, size_t size)
{
    struct pmu pmus[MAX_CORE_TYPES];
    assert_int_equal(cpuid_dump_pmus(write_scratch_file("dump", bytes, size), pmus, fresh_error()), 2);
    assert_int_equal(pmu_counters(&pmus[0]), 0xF000000FF);
    assert_int_equal(pmu_counters(&pmus[1]), 0x70000003F);
}

static void there_is_one_pmu_for_each_kind_of_core(void **state)
{
    (void)state;
    assert_hybrid(hybrid, strlen(hybrid));
    static const char pasted[] = "$ cpuid -r | grep 0x\n\n" ALDER_LAKE("40") ALDER_LAKE("20") "$ ";
    assert_hybrid(pasted, strlen(pasted));
}

static void it_may_come_from_windows(void **state)
{
    (void)state;
    char narrow[2 * sizeof hybrid] = "\xEF\xBB\xBF";
    uint16_t wide[2 * sizeof hybrid] = {0xFEFF};
    size_t length = 0;
    for (const char *c = hybrid; *c; c++) {
        if (*c == '\n')
            narrow[3 + length++] = '\r';
        narrow[3 + length++] = (char)(*c >= 'a' ? *c - 'a' + 'A' : *c);
    }
    for (size_t i = 0; i < length; i++)
        wide[1 + i] = (uint8_t)narrow[3 + i];
    assert_hybrid(narrow, 3 + length);
    assert_hybrid(wide, 2 + 2 * length);
}

static void assert_rejected(const char *path, const char *cause)
{
    struct pmu pmus[MAX_CORE_TYPES];
    struct text *error = fresh_error();
    assert_int_equal(cpuid_dump_pmus(path, pmus, error), 0);
    assert_has_text(error->chars, cause);
}

static void junk_is_explained(void **state)
{
    (void)state;
    static const char decoded[] = "CPU 0:\n   vendor_id = \"GenuineIntel\"\n";
    assert_rejected(write_scratch_file("dump", decoded, strlen(decoded)), "cpuid -r");
    assert_rejected(write_scratch_file("dump", "", 0), "no raw CPUID leaves");
    assert_rejected(write_scratch_file("dump", "\177ELF\0\0", 6), "not text");
    assert_rejected(write_scratch_file("dump", hybrid, 40), "dump:2: expected");
    assert_rejected(write_scratch_file("dump", hybrid, (size_t)(strstr(hybrid, "0x0000000a") - hybrid)),
                    "lacks leaf 0xa");
    assert_rejected(scratch_path("absent"), "No such file");
    assert_rejected(scratch_path(""), "Is a directory");
}

#define LEAF(leaf, subleaf, eax, ebx, ecx, edx)                                                              \
#leaf " " #subleaf ": eax=" #eax " ebx=" #ebx " ecx=" #ecx " edx=" #edx "\n"
#define SIGNATURE(eax)         LEAF(0x1, 0x0, eax, 0x0, 0x0, 0x0)
#define INTEL(last, signature) LEAF(0x0, 0x0, last, 0x756e6547, 0x6c65746e, 0x49656e69) SIGNATURE(signature)
#define VIA(signature)         LEAF(0x0, 0x0, 0xa, 0x746e6543, 0x736c7561, 0x48727561) SIGNATURE(signature)
#define AMD(last, signature, features)                                                                       \
    LEAF(0x0, 0x0, 0x1, 0x68747541, 0x444d4163, 0x69746e65)                                                  \
    SIGNATURE(signature)                                                                                     \
    LEAF(0x80000000, 0x0, last, 0x0, 0x0, 0x0) LEAF(0x80000001, 0x0, 0x0, 0x0, features, 0x0)
#define PERFMON(eax, ebx, ecx, edx) LEAF(0xa, 0x0, eax, ebx, ecx, edx)
#define HYBRID(core, general, fixed)                                                                         \
    LEAF(0x7, 0x0, 0x1, 0x0, 0x0, 0x8000)                                                                    \
    LEAF(0x7, 0x1, 0x100, 0x0, 0x0, 0x0)                                                                     \
    LEAF(0x1a, 0x0, core, 0x0, 0x0, 0x0)                                                                     \
    LEAF(0x23, 0x0, 0x3, 0x0, 0x0, 0x0) LEAF(0x23, 0x1, general, fixed, 0x0, 0x0)

/* One for each way in which CPUID describes a PMU, for a clone that lacks the real dumps below. */
static void each_kind_of_processor_is_as_expected(void **state)
{
    (void)state;
    static const struct {
        const char *dump;
        const char *expected; /* core, kind, version, counters, their two widths, architectural events */
    } cases[] = {
        {INTEL(0x5, 0xf34), "NetBurst none 0 0x0 0 0 0x0"},
        {INTEL(0xa, 0x6f2) PERFMON(0x7280202, 0x0, 0x0, 0x0), "Core 2 (Merom) arch 2 0x700000003 40 40 0x7f"},
        {INTEL(0xb, 0x106a4) PERFMON(0x7300403, 0x44, 0x0, 0x603), "Nehalem arch 3 0x70000000f 48 48 0x3b"},
        {INTEL(0xb, 0x30673) PERFMON(0x7280203, 0x0, 0x0, 0x4503),
         "Silvermont arch 3 0x700000003 40 40 0x7f"},
        {INTEL(0x16, 0x906e9) PERFMON(0x7300804, 0x0, 0x0, 0x603), "Skylake arch 4 0x7000000ff 48 48 0x7f"},
        {INTEL(0x1b, 0x706e5) PERFMON(0x8300805, 0x0, 0xf, 0x8604), "Ice Lake arch 5 0xf000000ff 48 48 0xff"},
        {INTEL(0x23, 0xb06d1) PERFMON(0x7300806, 0x0, 0x7, 0x8603) HYBRID(0x40000003, 0x3ff, 0xf),
         "Lion Cove arch 6 0xf000003ff 48 48 0x7f"},
        {INTEL(0x23, 0xb06d1) PERFMON(0x7300806, 0x0, 0x7, 0x8603) HYBRID(0x20000003, 0xff, 0x77),
         "Skymont arch 6 0x77000000ff 48 48 0x7f"},
        {INTEL(0x23, 0xc0652) PERFMON(0x7300805, 0x0, 0x7, 0x8603) HYBRID(0x20000002, 0xff, 0x7),
         "Crestmont arch 5 0x7000000ff 48 48 0x7f"},
        {VIA(0x6fe) PERFMON(0x6280202, 0x0, 0x0, 0x503), "ZX-C arch 2 0x700000003 40 40 0x3f"},
        {AMD(0x8000001b, 0x100f42, 0x0), "K10 amd-legacy 0 0xf 48 0 0x0"},
        {AMD(0x80000020, 0x830f10, 0x800000), "Zen 2 amd-core 0 0x3f 48 0 0x0"},
        {AMD(0x80000022, 0xa10f11, 0x800000) LEAF(0x80000022, 0x0, 0x7, 0x4106, 0x0, 0x0),
         "Zen 4 amd-v2 2 0x3f 48 0 0x0"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct pmu pmus[MAX_CORE_TYPES];
        struct text *error = fresh_error();
        if (cpuid_dump_pmus(write_scratch_file("dump", cases[i].dump, strlen(cases[i].dump)), pmus, error) !=
            1)
            fail_msg("%s: %s", cases[i].expected, error->chars);
        char got[128];
        snprintf(got, sizeof got, "%s %s %u 0x%lx %u %u 0x%x", pmu_core_name(pmus), pmu_kind_name(pmus->kind),
                 pmus->version, pmu_counters(pmus), pmus->gp_width, pmus->fixed_width, pmus->arch_events);
        assert_string_equal(got, cases[i].expected);
    }
}

static struct pmu identify_shared(FILE *leaves, const char *name)
{
    char dump[4096];
    struct text text = text_over(dump, sizeof dump);
    rewind(leaves);
    for (struct table_row row; read_table_row(leaves, &row);)
        if (strcmp(row.cells[0], name) == 0)
            text_add(&text, "%s 0x%lx: eax=%s ebx=%s ecx=%s edx=%s\n", row.cells[1], cell_number(&row, 2),
                     row.cells[3], row.cells[4], row.cells[5], row.cells[6]);
    struct pmu pmus[MAX_CORE_TYPES];
    struct text *error = fresh_error();
    if (cpuid_dump_pmus(write_scratch_file("dump", dump, text.length), pmus, error) != 1)
        fail_msg("%s: %s", name, error->chars);
    return pmus[0];
}

static void every_real_processor_is_as_expected(void **state)
{
    (void)state;
    FILE *expected = open_shared_table("cpuid/expected.tsv"), *leaves = open_shared_table("cpuid/leaves.tsv");
    unsigned rows = 0;
    for (struct table_row row; read_table_row(expected, &row); rows++) {
        const char *const *cell = row.cells;
        struct pmu pmu = identify_shared(leaves, cell[0]);
        char got[256], wanted[256];
        snprintf(got, sizeof got, "%s %s 0x%x 0x%x %u %u 0x%x %s 0x%02x 0x%x 0x%x", cell[0],
                 pmu.cpu.vendor_name, pmu.cpu.family, pmu.cpu.model, pmu.version, pmu.gp_width,
                 pmu.arch_events, pmu_kind_name(pmu.kind), pmu.cpu.core_type, pmu.gp_mask, pmu.fixed_mask);
        snprintf(wanted, sizeof wanted, "%s %s %s %s %s %s %s %s %s %s %s", cell[0], cell[1], cell[2],
                 cell[3], cell[4], cell[6], cell[9], cell[10], cell[11], cell[12], cell[13]);
        assert_string_equal(got, wanted);
        /* The table gives no width for fixed counters that CPUID does not report. */
        assert_int_equal(pmu.fixed_width,
                         cell_number(&row, 7) || !pmu.fixed_mask ? cell_number(&row, 8) : pmu.gp_width);
    }
    print_message("%u entries\n", rows);
    assert_true(rows);
    fclose(expected);
    fclose(leaves);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(there_is_one_pmu_for_each_kind_of_core),
        cmocka_unit_test(it_may_come_from_windows),
        cmocka_unit_test(junk_is_explained),
        cmocka_unit_test(each_kind_of_processor_is_as_expected),
        cmocka_unit_test(every_real_processor_is_as_expected),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
