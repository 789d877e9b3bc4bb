#include <jansson.h>
#include <string.h>

#include "pmu/show/pattern.h"
#include "pmu/show/show.h"
#include "tests/unit/support/event_helpers.h"

static char output[1 << 20];

static FILE *begin(void)
{
    output[0] = '\0';
    return fmemopen(output, sizeof output, "w");
}

static const char *end(FILE *out)
{
    assert_int_equal(fclose(out), 0);
    return output;
}

static const char *listing(const char *model, const char *pattern)
{
    struct pmu pmu = pmu_of_model(model);
    FILE *out = begin();
    show_event_list(out, &pmu, perf_tables(), pattern);
    return end(out);
}

static void patterns_are_parts_or_globs(void **state)
{
    (void)state;
    static const char *const matching[] = {
        "", "load", "LLC-load-misses", "llc*", "*-*-*", "LL?-[k-m]oad*S", "*[!x]"};
    static const char *const others[] = {"store", "misses!", "load*", "?", "LLC-load-misses?", "[", "[^l]*"};
    for (size_t i = 0; i < LENGTH(matching); i++)
        assert_true(pattern_matches(matching[i], "LLC-load-misses"));
    for (size_t i = 0; i < LENGTH(others); i++)
        assert_false(pattern_matches(others[i], "LLC-load-misses"));
}

static void the_list_is_of_this_core(void **state)
{
    (void)state;
    assert_has_text(listing("ivybridge", NULL), "  LLC-load-misses\n");
    assert_has_text(output, "stalled-cycles-frontend OR idle-cycles-frontend");
    assert_has_text(output, "offcore_rsp  config1:0-63");
    assert_null(strstr(output, "stalled-cycles-backend"));
    assert_null(strstr(output, "in_tx"));
    assert_has_text(listing("zen4", "raw"), "config:0-7,32-35");
    assert_has_text(listing("lunarlake/1", "raw"), "cpu_atom/");
    assert_has_text(output, "config:8-15,40-47");
    assert_has_text(listing("netburst", NULL), "no PMU");
    assert_has_text(listing("GenuineIntel-6-F0", NULL), "--events");
}

static void the_list_can_be_searched(void **state)
{
    (void)state;
    assert_has_text(listing("skylake", "DIVIDE UNIT"), "arith.divider_active");
    assert_has_text(listing("skylake", "cpu-cy*"), "cycles OR cpu-cycles");
    assert_string_equal(listing("skylake", "l1-i*"), "Cache events:\n  L1-icache-load-misses\n");
    assert_string_equal(listing("skylake", "\033[2J%s"), "No event matches '?[2J%s'.\n");
}

static void an_encoding_is_one_line(void **state)
{
    (void)state;
    const struct event_list *list = events_on("sandybridge", "LLC-loads,r1c4:k,r3c:R,node-load-misses");
    FILE *out = begin();
    for (unsigned i = 0; i < list->count; i++)
        show_encoding(out, &list->events[i]);
    assert_has_text(end(out), "config=0x1b7 config1=0x10081 usr=1 os=1\n"
                              "config=0x1c4 config1=0x0 usr=0 os=1\n"
                              "config=0x3c config1=0x0 usr=1 os=1 # cannot count r3c:R: ");
    assert_has_text(output,
                    "\n<not supported> # cannot count node-load-misses: this core has no such event\n");
}

static const char *description(const char *model)
{
    struct pmu pmu = pmu_of_model(model);
    FILE *out = begin();
    show_pmu(out, &pmu);
    return end(out);
}

static void the_description_is_aligned(void **state)
{
    (void)state;
    assert_string_equal(description("zen4"), "processor:    AuthenticAMD-25-11-1\n"
                                             "core:         Zen 4\n"
                                             "pmu:          amd-v2, version 2\n"
                                             "general:      6 counters of 48 bits (0-5)\n"
                                             "fixed:        none\n"
                                             "errata:       late-nmi\n");
    assert_has_text(description("lunarlake/1"), "fixed:        6 counters of 48 bits (0-2,4-6)\n");
    assert_has_text(output, "cache-misses\n              branches");
    assert_string_equal(description("netburst"), "processor:    GenuineIntel-15-6-2\n");
}

static void the_members_are_json(void **state)
{
    (void)state;
    struct pmu pmu = pmu_of_model("nehalem");
    strcpy(pmu.cpu.vendor_name, "a\"\\\n");
    FILE *out = begin();
    fputc('{', out);
    show_pmu_json_members(out, &pmu);
    fputc('}', out);
    json_t *got = json_loads(end(out), 0, NULL);
    json_t *wanted =
        json_pack("{ss si si si si si ss si si si si si s[ss]}", "vendor", "a\"\\\n", "family", 6, "model",
                  0x1A, "stepping", 4, "core_type", 0, "perfmon_version", 3, "pmu_kind", "arch", "gp_mask",
                  0xF, "gp_width", 48, "fixed_mask", 0x7, "fixed_width", 48, "arch_events", 0x7F, "errata",
                  "nehalem-magic", "short-period");
    assert_true(json_equal(got, wanted));
    json_decref(got);
    json_decref(wanted);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(patterns_are_parts_or_globs), cmocka_unit_test(the_list_is_of_this_core),
        cmocka_unit_test(the_list_can_be_searched),    cmocka_unit_test(an_encoding_is_one_line),
        cmocka_unit_test(the_description_is_aligned),  cmocka_unit_test(the_members_are_json),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
