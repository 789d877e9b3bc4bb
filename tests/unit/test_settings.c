#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/base/random.h"
#include "lib/job/settings.h"
#include "lib/util/words.h"
#include "tests/unit/support/unit.h"

static struct settings settings;

static enum status parse(const char *command, enum side side)
{
    static char lines[2][512], *words[MAX_WORDS + 1];
    static unsigned turn;
    char *line = lines[turn++ % 2];
    snprintf(line, sizeof lines[0], "%s", command);
    return words_parse(line, words) != STATUS_OK ? STATUS_BAD_INPUT : settings_parse(&settings, words, side);
}

static void any_words_survive_quoting(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (unsigned round = 0; round < 2000; round++) {
        char original[4][8] = {{0}}, *line, *words[MAX_WORDS + 1];
        size_t size;
        FILE *out = open_memstream(&line, &size);
        for (size_t i = 0; i < LENGTH(original); i++) {
            for (uint64_t length = random_below(&random, sizeof original[i]); length--;)
                original[i][length] = "a\"\\ \t\r\n\xEF-"[random_below(&random, 9)];
            words_quote(out, original[i]);
        }
        fclose(out);
        assert_int_equal(words_parse(line, words), STATUS_OK);
        assert_null(words[LENGTH(original)]);
        for (size_t i = 0; i < LENGTH(original); i++)
            assert_string_equal(words[i], original[i]);
        free(line);
    }
}

static void a_job_as_an_editor_saves_it_is_the_same_job(void **state)
{
    (void)state;
    assert_int_equal(parse("\xEF\xBB\xBF\r\n  RECORD\t-c 100k --ring 2m -g demo -c\r\n\r\n", SIDE_TARGET),
                     STATUS_OK);
    assert_int_equal(settings.command, COMMAND_RECORD);
    assert_int_equal(settings.period, 100000);
    assert_int_equal(settings.ring_bytes, 2 << 20);
    assert_string_equal(settings.operands[1], "-c");
    assert_null(settings.operands[2]);
}

static void bad_options_are_refused(void **state)
{
    (void)state;
    static const char *const commands[] = {
        "record -c 0 demo",
        "record -c -5 demo",
        "record -c 1x demo",
        "record -c 99999999999999999999 demo",
        "record -c \"\" demo",
        "record -F 100001 demo",
        "record -c 1 -F 1 demo",
        "record --seed 99999999999G demo",
        "record -c",
        "record",
        "stat --timeout nan demo",
        "stat --timeout -1 demo",
        "stat -x, --json demo",
        "stat --link demo",
        "list a b",
        "report \"unclosed",
        "nonsense",
    };
    for (size_t i = 0; i < LENGTH(commands); i++)
        assert_int_equal(parse(commands[i], SIDE_HOST), STATUS_BAD_INPUT);
}

static void the_target_gets_its_own_options_and_no_others(void **state)
{
    (void)state;
    char line[512] = "";
    assert_int_equal(
        parse("stat -e a -e \"b c\" -x \" \" -r 3 --cpu 0 --timeout 9 -o out --smp 2 demo", SIDE_HOST),
        STATUS_OK);
    FILE *out = fmemopen(line, sizeof line, "w");
    settings_forward(&settings, out);
    fputs("demo", out);
    fclose(out);

    assert_int_equal(parse(line, SIDE_TARGET), STATUS_OK);
    assert_int_equal(settings.events.count, 2);
    assert_string_equal(settings.events.items[1], "b c");
    assert_string_equal(settings.separator, " ");
    assert_int_equal(settings.repeat, 3);
    assert_int_equal(settings.cpu, 0);
    assert_int_equal(settings.timeout_ms, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_words_survive_quoting),
        cmocka_unit_test(a_job_as_an_editor_saves_it_is_the_same_job),
        cmocka_unit_test(bad_options_are_refused),
        cmocka_unit_test(the_target_gets_its_own_options_and_no_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
