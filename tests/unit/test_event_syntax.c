#include <string.h>

#include "tests/unit/support/event_helpers.h"

static const char *error_of(const char *text)
{
    struct pmu pmu = pmu_of_model("skylake");
    struct event_list *list = events_on("skylake", "cycles");
    struct text *error = fresh_error();
    assert_false(event_parse(list, text, &pmu, perf_tables(), error));
    assert_int_equal(list->count, 1);
    return error->chars;
}

static void groups_share_their_modifiers(void **state)
{
    (void)state;
    static const struct {
        const char *name;
        unsigned group;
        bool usr, os, pinned, weak;
    } expected[] = {
        {"cycles:uD", 0, true, false, true, false},  {"r1c4:k", 1, false, true, false, true},
        {"branches:uk", 1, true, true, false, true}, {"cpu/event=1,umask=2/k", 1, false, true, false, true},
        {"a,b", 1, false, true, false, true},        {"instructions", 5, true, true, false, false},
    };
    const struct event_list *list = events_on(
        "skylake", "cycles:uD, g{r1c4,branches:u, cpu/event=1, umask=2/,r3c/name='a,b'/}:kW,instructions");
    assert_int_equal(list->count, LENGTH(expected));
    for (unsigned i = 0; i < list->count; i++) {
        const struct event *event = &list->events[i];
        assert_string_equal(event->name, expected[i].name);
        assert_int_equal(event->group, expected[i].group);
        assert_true(event->usr == expected[i].usr && event->os == expected[i].os);
        assert_true(event->pinned == expected[i].pinned && event->weak == expected[i].weak);
    }
}

static void a_second_text_is_appended(void **state)
{
    (void)state;
    struct pmu pmu = pmu_of_model("zen4");
    struct event_list *list = events_on("zen4", "cycles/period=0x1000/");
    assert_true(event_parse(list, "{branches,branch-misses}", &pmu, perf_tables(), fresh_error()));
    assert_int_equal(list->count, 3);
    assert_int_equal(list->events[0].period, 4096);
    assert_int_equal(list->events[2].group, 1);
}

static void an_error_points_at_the_fault(void **state)
{
    (void)state;
    assert_string_equal(error_of("branches,cylces:k"), "unknown event 'cylces'; did you mean 'cycles'?\n"
                                                       "  branches,cylces:k\n"
                                                       "           ^^^^^^");
    assert_string_equal(error_of("cpu/event=0xa8"), "expected ',' or the closing '/'\n"
                                                    "  cpu/event=0xa8\n"
                                                    "                ^");
    assert_string_equal(error_of("cycles\033[2J"), "expected ',' or the end of the events\n"
                                                   "  cycles?[2J\n"
                                                   "        ^");
}

static void an_error_names_the_cause(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "expected an event"},
        {"cycles,", "expected an event"},
        {"{{cycles}}", "expected an event"},
        {"{cycles", "closing '}'"},
        {"zzzzzzzz", "'list' shows"},
        {"MEM_LOAD_RETIRED.L3_MIS", "did you mean 'mem_load_retired.l3_miss'"},
        {"LLC-lod-misses", "did you mean 'LLC-load-misses'"},
        {"iTLB-stores", "unknown event"},
        {"r0x1a8", "did you mean 'r1a8'"},
        {"r12345678123456789", "unknown event"},
        {"cpu/evnt=1/", "did you mean 'event'"},
        {"cpu/cmask=256/", "cmask is at most 255"},
        {"cpu/event=c0/", "after 0x"},
        {"cpu/config=18446744073709551616/", "64-bit"},
        {"cpu/cycles,branches/", "second event"},
        {"cpu/name='a/", "closing quote"},
        {"cpu_core/cylces/", "did you mean 'cycles'"},
        {"cpuu/event=1/", "did you mean 'cpu'"},
        {"powr/energy-pkg/", "did you mean 'power'"},
        {"cylces/period=9/", "did you mean 'cycles'"},
        {"cylces:kppp", "did you mean 'cycles'"},
        {"cylces:kq", "did you mean 'cycles'"},
        {"dumy", "did you mean 'dummy'"},
        {"cycles:sched", "unknown modifier"},
        {"msr/tsc", "closing '/'"},
        {"cpu-clock/cmask=1/", "no bit fields"},
        {"cycles:q", "unknown modifier 'q'"},
        {"cycles:pppp", "too often"},
        {"cycles:W", "for a group"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_has_text(error_of(cases[i][0]), cases[i][1]);
}

static const char *repeated(const char *head, const char *part, unsigned times, const char *tail)
{
    static char chars[1024];
    struct text text = text_over(chars, sizeof chars);
    text_add(&text, "%s", head);
    while (times--)
        text_add(&text, "%s", part);
    text_add(&text, "%s", tail);
    return chars;
}

static void limits_are_stated(void **state)
{
    (void)state;
    assert_int_equal(events_on("skylake", repeated("", "cycles,", MAX_EVENTS - 1, "cycles"))->count,
                     MAX_EVENTS);
    const char *message = error_of(repeated("", "cycles,", MAX_EVENTS - 1, "branches"));
    assert_has_text(message, "the limit is 64\n  ...");
    const char *carets = strrchr(message, '\n'), *excerpt = strchr(message, '\n');
    assert_int_equal(strchr(carets, '^') - carets, strstr(excerpt, "branches") - excerpt);

    assert_has_text(error_of(repeated("r1/name=", "x", EVENT_NAME_SIZE, "/")), "1 to 127 characters");
    assert_has_text(events_on("skylake", repeated("cpu/", "edge,", 40, "event=1/"))->events[0].name, "...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(groups_share_their_modifiers),
        cmocka_unit_test(a_second_text_is_appended),
        cmocka_unit_test(an_error_points_at_the_fault),
        cmocka_unit_test(an_error_names_the_cause),
        cmocka_unit_test(limits_are_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
