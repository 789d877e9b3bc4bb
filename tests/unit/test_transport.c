/* Captures over a bad line, and `diff` against sampling noise. */
#include <stdlib.h>
#include <string.h>

#include "host/diff/changes.h"
#include "lib/base/random.h"
#include "lib/profile/read.h"
#include "lib/report/report.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/unit.h"

static struct capture_reader readers[2];

static char *made_up(uint64_t samples, uint64_t seed, double slowdown)
{
    char *log;
    size_t size;
    FILE *out = open_memstream(&log, &size);
    write_made_up(out,
                  &(struct made_up){.samples = samples, .seed = seed, .functions = 40, .slowdown = slowdown});
    fclose(out);
    return log;
}

static const struct profile *read_into(struct capture_reader *reader, const char *log)
{
    capture_read_clear(reader);
    capture_read(reader, log, strlen(log));
    capture_read_finish(reader);
    return &reader->profile;
}

static char *report_of(const char *log)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    report_profile(out, read_into(&readers[0], log), &(struct report_options){.all_functions = true});
    fclose(out);
    return text;
}

/* Drops, garbles, cuts short or repeats `percent` of the lines. A repeat may come some lines late. */
static char *damage(const char *log, unsigned percent, uint64_t seed)
{
    char *text;
    size_t size;
    uint64_t random = seed * UINT64_C(0x9E3779B97F4A7C15);
    const char *echo = NULL;
    FILE *out = open_memstream(&text, &size);
    for (int length; *log; log += length) {
        length = (int)strcspn(log, "\n") + 1;
        uint64_t kind = random_below(&random, 100) < percent ? random_below(&random, 4) : 4;
        int at = (int)random_below(&random, (uint64_t)length - 3);
        if (kind == 1)
            fprintf(out, "%.*s%c%.*s", at, log, log[at] ^ 2, length - at - 1, log + at + 1);
        else if (kind)
            fprintf(out, "%.*s", kind == 2 ? at : length, log);
        echo = kind == 3 ? log : echo;
        if (echo && random_below(&random, 3) == 0) {
            fprintf(out, "%.*s", (int)strcspn(echo, "\n") + 1, echo);
            echo = NULL;
        }
    }
    fclose(out);
    return text;
}

/* Returns how many of `trials` gave the clean report. Each of the others must say that it is incomplete. */
static unsigned survivors(uint64_t samples, unsigned percent, unsigned trials)
{
    char *log = made_up(samples, 1, 1), *clean = report_of(log);
    unsigned same = 0;
    for (uint64_t seed = 0; seed < trials; seed++) {
        char *damaged = damage(log, percent, seed), *report = report_of(damaged);
        if (strcmp(report, clean) == 0)
            same++;
        else
            assert_non_null(strstr(report, "INCOMPLETE"));
        free(damaged);
        free(report);
    }
    free(log);
    free(clean);
    return same;
}

static void one_percent_of_damage_is_repaired(void **state)
{
    (void)state;
    assert_int_equal(survivors(40000, 1, 60), 60);
    assert_int_equal(survivors(50, 1, 500), 500);
}

static void more_damage_is_repaired_or_stated(void **state)
{
    (void)state;
    assert_int_equal(survivors(40000, 20, 10), 0);
    assert_in_range(survivors(20000, 9, 200), 50, 199);
    assert_in_range(survivors(50, 40, 500), 1, 499);
}

static void a_burst_costs_only_its_own_lines(void **state)
{
    (void)state;
    char *log = made_up(40000, 1, 1);
    size_t size = strlen(log);
    memmove(log + size / 2, log + size * 3 / 4, size - size * 3 / 4 + 1);
    const struct profile *profile = read_into(&readers[0], log);
    assert_true(profile->ended && profile->lines_lost);
    assert_in_range(profile->events[0].total.samples, 28000, 30500);
    free(log);
}

/* The names of the functions that changed for real. */
static void compare(uint64_t seed, double slowdown, char *names, size_t capacity)
{
    char *before = made_up(40000, 2 * seed, 1), *after = made_up(40000, 2 * seed + 1, slowdown);
    const struct profile *old = read_into(&readers[0], before), *new = read_into(&readers[1], after);
    changes list = changes_find((struct run_set){&old, 1}, (struct run_set){&new, 1});
    size_t length = 0;
    names[0] = '\0';
    for (const struct change *change = list.items; change < list.items + list.count; change++)
        if (change->is_significant && (change->kind == CHANGE_FUNCTION || slowdown == 1))
            length += (size_t)snprintf(names + length, capacity - length, "%s ", change->name);
    changes_free(&list);
    free(before);
    free(after);
}

static void diff_finds_a_tenth_in_a_fifth_and_little_else(void **state)
{
    (void)state;
    char names[1024];
    unsigned false_alarms = 0, found = 0;
    for (uint64_t seed = 0; seed < 20; seed++) {
        compare(seed, 1, names, sizeof names);
        false_alarms += *names != '\0';
        compare(seed, 1.1, names, sizeof names);
        found += strcmp(names, "leaf0 ") == 0;
    }
    assert_in_range(false_alarms, 0, 1);
    assert_in_range(found, 19, 20);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_percent_of_damage_is_repaired),
        cmocka_unit_test(more_damage_is_repaired_or_stated),
        cmocka_unit_test(a_burst_costs_only_its_own_lines),
        cmocka_unit_test(diff_finds_a_tenth_in_a_fifth_and_little_else),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
