/* Logs that hold several runs, joined, cut, wrapped and interleaved. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/base/random.h"
#include "lib/profile/runs.h"
#include "lib/report/report.h"
#include "tests/unit/support/made_up.h"
#include "tests/unit/support/unit.h"

#define RUNS 3U

static struct capture_reader reader;
static struct run_index index_of_runs;
static char *logs[RUNS], *reports[RUNS];

static char *report_now(void)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    report_profile(out, &reader.profile, &(struct report_options){.keys = SORT_SYMBOL});
    fclose(out);
    capture_read_clear(&reader);
    return text;
}

static void make_runs(uint16_t tag)
{
    for (unsigned i = 0; i < RUNS; i++) {
        size_t size;
        free(logs[i]);
        free(reports[i]);
        FILE *out = open_memstream(&logs[i], &size);
        write_made_up(out, &(struct made_up){.samples = 3000 + 111 * (uint64_t)i,
                                             .seed = 64 * (uint64_t)i + 1,
                                             .functions = 8,
                                             .slowdown = 1,
                                             .tag = tag});
        fclose(out);
        capture_read(&reader, logs[i], size);
        capture_read_finish(&reader);
        reports[i] = report_now();
    }
}

static size_t line_length(const char *text)
{
    return strcspn(text, "\n") + (strchr(text, '\n') != NULL);
}

static void put_wrapped(FILE *out, const char *line, size_t length, size_t width)
{
    for (size_t done = 0; done < length; done += width)
        fprintf(out, "%.*s%s", (int)min_u64(width, length - done), line + done,
                done + width < length ? "\n" : "");
}

struct tangle {
    bool cuts, interleaves;
    size_t width;
    bool is_version_1;
};

/* `whole` says which runs were left whole. */
static char *tangled(struct tangle how, uint64_t *random, bool whole[RUNS])
{
    const char *next[RUNS], *end[RUNS];
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    for (unsigned i = 0; i < RUNS; i++) {
        const size_t length = strlen(logs[i]);
        const uint64_t cut = how.cuts ? random_below(random, 4) : 0;
        next[i] = logs[i] + (cut == 1   ? random_below(random, length / 2)
                             : cut == 2 ? line_length(logs[i])
                                        : 0);
        end[i] = logs[i] + (cut == 3 ? random_below(random, length) : length);
        whole[i] = !cut || (cut == 2 && !how.is_version_1); /* parity makes up for a first line */
    }
    for (unsigned i = 0, left = RUNS; left;) {
        left = 0;
        for (unsigned each = 0; each < RUNS; each++)
            left += next[each] < end[each];
        i = how.interleaves ? (unsigned)random_below(random, RUNS) : (i + (next[i] == end[i])) % RUNS;
        const size_t length = min_u64(line_length(next[i]), (size_t)(end[i] - next[i]));
        put_wrapped(out, next[i], length, how.width);
        next[i] += length;
    }
    fclose(out);
    return text;
}

/* Each run that is found is one of ours, or says that it is incomplete. Sets `found` for the former. */
static void read_every_run(const char *log, bool found[RUNS])
{
    runs_add(&index_of_runs, log, strlen(log));
    runs_finish(&index_of_runs);
    for (size_t number = 0; number < index_of_runs.runs.count; number++) {
        runs_read(&index_of_runs.runs.items[number], &reader);
        char *report = report_now();
        unsigned run = 0;
        while (run < RUNS && strcmp(report, reports[run]) != 0)
            run++;
        if (run < RUNS)
            found[run] = true;
        else
            assert_non_null(strstr(report, "INCOMPLETE"));
        free(report);
    }
    runs_free(&index_of_runs);
}

static void each_report_is_one_runs_own_or_says_that_it_is_incomplete(void **state)
{
    (void)state;
    make_runs(0);
    for (uint64_t seed = 0; seed < 1000; seed++) {
        uint64_t random = seed * UINT64_C(0x9E3779B97F4A7C15);
        const struct tangle how = {.cuts = seed & 1,
                                   .interleaves = seed & 2,
                                   .width = seed & 4 ? 20 + random_below(&random, 200) : SIZE_MAX / 2};
        bool whole[RUNS], found[RUNS] = {0};
        char *log = tangled(how, &random, whole);
        read_every_run(log, found);
        for (unsigned run = 0; run < RUNS; run++)
            assert_true(found[run] || !whole[run]);
        free(log);
    }
}

static void runs_of_version_1_with_one_tag_stay_apart(void **state)
{
    (void)state;
    make_runs(7);
    for (uint64_t seed = 0; seed < 300; seed++) {
        uint64_t random = seed * UINT64_C(0x9E3779B97F4A7C15);
        bool whole[RUNS], found[RUNS] = {0};
        char *log = tangled((struct tangle){.cuts = seed, .width = SIZE_MAX / 2, .is_version_1 = true},
                            &random, whole);
        read_every_run(log, found);
        assert_true(found[RUNS - 1] || !whole[RUNS - 1]);
        free(log);
    }
}

static void the_same_run_twice_is_two(void **state)
{
    (void)state;
    make_runs(0);
    runs_add(&index_of_runs, logs[0], strlen(logs[0]));
    runs_add(&index_of_runs, logs[0], strlen(logs[0]));
    assert_int_equal(index_of_runs.runs.count, 2);
    runs_free(&index_of_runs);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_report_is_one_runs_own_or_says_that_it_is_incomplete),
        cmocka_unit_test(runs_of_version_1_with_one_tag_stay_apart),
        cmocka_unit_test(the_same_run_twice_is_two),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
