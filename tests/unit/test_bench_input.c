/* What `bench` and the link read: event and MSR files, shorthands, sweeps and messages. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "host/bench/shorthand.h"
#include "lib/base/bits.h"
#include "lib/base/random.h"
#include "lib/job/link.h"
#include "lib/job/nanobench_files.h"
#include "tests/unit/support/unit.h"

static file_entries entries;

static bool parses(nanobench_parser *parse, const char *text)
{
    free(entries.items);
    entries = (file_entries){0};
    return parse(&entries, text, strlen(text), "file") == STATUS_OK;
}

static void any_event_line_gives_back_its_fields(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (unsigned round = 0; round < 2000; round++) {
        uint64_t event = random_below(&random, 0x1000), umask = random_below(&random, 256),
                 mask = random_below(&random, 256);
        bool edge = round & 1, lower_case = round & 2;
        char line[128];
        snprintf(line, sizeof line,
                 lower_case ? "\r\n  %lx.%lx%s.cmsk=%lu\ta name \r\n"
                            : "# x\n%02lX.%02lX%s.CMSK=0x%lx a name",
                 event, umask, edge ? ".EDG" : "", mask);
        assert_true(parses(nanobench_parse_events, line));
        assert_int_equal(entries.count, 1);
        assert_int_equal(entries.items->config,
                         (event & 0xFF) | event >> 8 << 32 | umask << 8 | mask << 24 | (uint64_t)edge << 18);
        assert_int_equal(entries.items->line, 2);
        assert_string_equal(entries.items->label, "a name");
    }
}

static void msr_lines_and_bad_lines(void **state)
{
    (void)state;
    assert_true(parses(nanobench_parse_msrs, "msr_0xE01=0x20000000.msr_700H=8 msr_706 LLC lookups\nmsr_611"));
    assert_int_equal(entries.items[0].writes.items[1].msr, 0x700);
    assert_int_equal(entries.items[0].writes.items[0].value, 0x20000000);
    assert_int_equal(entries.items[0].msr, 0x706);
    assert_string_equal(entries.items[1].label, "msr_611");

    static const char *const bad_events[] = {
        "",       "C0",         "C0.",          "G0.00",       "1000.00",
        "C0.100", "C0.00.CMSK", "C0.00.CTR=-1", "C0.00.INV=0", "C0.00.MSR_PF=x"};
    static const char *const bad_msrs[] = {"611", "msr_", "msr_1=2", "msr_1= msr_2", "msr_100000000"};
    for (size_t i = 0; i < LENGTH(bad_events); i++)
        assert_false(parses(nanobench_parse_events, bad_events[i]));
    for (size_t i = 0; i < LENGTH(bad_msrs); i++)
        assert_false(parses(nanobench_parse_msrs, bad_msrs[i]));
}

static void shorthands_expand_in_nanobenchs_order(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"2*||2|", ";;.byte 0x66,0x90;;;.byte 0x66,0x90;;"},
        {"a; {n}*|b|; c{n}", "a; ;b;b;b;; c3"},
        {"|11", ";.byte 0x66,0x66,0x2e,0x0f,0x1f,0x84,0x00,0x00,0x00,0x00,0x00;"},
        {"0*|a|; lea rax, [2*rbx]", ";; lea rax, [2*rbx]"},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        char *text;
        assert_int_equal(shorthand_expand(&text, cases[i][0], "{n}", 3), STATUS_OK);
        assert_string_equal(text, cases[i][1]);
        free(text);
    }
}

static void sweeps_step_and_stop(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        size_t count; /* 0 if it is refused */
        uint64_t last;
    } cases[] = {
        {"n=1..512", 512, 512}, {"size=0..100+30", 4, 90},
        {"n=3..100*2", 6, 96},  {"n=1..0xFFFFFFFFFFFFFFFF*2", 64, BIT64(63)},
        {"n=0..8*2", 0, 0},     {"n=1..8*1", 0, 0},
        {"n=1..8+0", 0, 0},     {"n=9..8", 0, 0},
        {"=1..2", 0, 0},        {"n=1..5000", 0, 0},
        {"n=1..2 ", 0, 0},
    };
    for (size_t i = 0; i < LENGTH(cases); i++) {
        struct sweep sweep = {0};
        assert_int_equal(sweep_parse(&sweep, cases[i].text) == STATUS_OK ? sweep.values.count : 0,
                         cases[i].count);
        if (cases[i].count)
            assert_int_equal(sweep.values.items[sweep.values.count - 1], cases[i].last);
        free(sweep.values.items);
    }
}

static void keep_line(void *line, const char *bytes, size_t size)
{
    snprintf(line, CAPTURE_MAX_LINE, "%.*s", (int)size, bytes);
}

static void a_message_arrives_whole_or_not_at_all(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (unsigned round = 0; round < 2000; round++) {
        struct link_message sent = {LINK_PART,  random_below(&random, UINT64_MAX), round,
                                    UINT64_MAX, round % (LINK_PART_BYTES + 1),     {0}};
        struct link_message got;
        char line[CAPTURE_MAX_LINE];
        for (size_t i = 0; i < sent.size; i++)
            sent.bytes[i] = (uint8_t)random_below(&random, 256);
        link_send(&sent, keep_line, line);
        assert_null(strchr(line, '~'));
        assert_true(link_parse(line, &got));
        assert_true(got.id == sent.id && got.offset == round && got.size == sent.size);
        assert_int_equal(memcmp(got.bytes, sent.bytes, sent.size), 0);

        /* Not the last character, some of whose bits are padding. */
        line[random_below(&random, strlen(line) - 3)] ^= 1;
        assert_false(link_parse(line, &got));
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_event_line_gives_back_its_fields),  cmocka_unit_test(msr_lines_and_bad_lines),
        cmocka_unit_test(shorthands_expand_in_nanobenchs_order), cmocka_unit_test(sweeps_step_and_stop),
        cmocka_unit_test(a_message_arrives_whole_or_not_at_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
