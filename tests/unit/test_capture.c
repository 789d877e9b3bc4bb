#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "lib/base/bits.h"
#include "lib/base/random.h"
#include "lib/profile/read.h"
#include "lib/report/report.h"
#include "lib/wire/write.h"
#include "tests/unit/support/unit.h"

static struct capture_reader reader;
static struct capture_writer writer;
static char log_text[1 << 16];
static size_t log_size;

static void append(void *context, const char *bytes, size_t size)
{
    (void)context;
    memcpy(log_text + log_size, bytes, size);
    log_size += size;
}

static void begin(void)
{
    log_size = 0;
    capture_begin(&writer, append, NULL, 7);
}

static const struct profile *read_log(const char *text, size_t size)
{
    capture_read_clear(&reader);
    capture_read(&reader, text, size);
    capture_read_finish(&reader);
    return &reader.profile;
}

static void record(enum record_type type, size_t count, const uint64_t *numbers, const char *string)
{
    capture_open(&writer, type);
    for (size_t i = 0; i < count; i++)
        capture_number(&writer, numbers[i]);
    if (string)
        capture_string(&writer, string);
    capture_close(&writer);
}

/* 300 samples of weight 10 in version 1's records: two thirds in `leaf` under `main`, and the rest in `main`.
 */
static void write_profile(const char *leaf)
{
    begin();
    capture_event(
        &writer, 0,
        &(struct event_record){.name = "cycles", .flags = EVENT_SAMPLED, .taken = 300, .kept = 300});
    record(RECORD_SYMBOL, 2, (uint64_t[]){0x2000, 0x10}, leaf);
    record(RECORD_SYMBOL, 2, (uint64_t[]){0x1000, 0x10}, "main");
    record(RECORD_FRAMES, 5, (uint64_t[]){1, 0, zigzag(0x1004), 1, zigzag(0x1000)}, NULL);
    for (unsigned i = 0; i < 100; i++)
        record(RECORD_SAMPLES, 10, (uint64_t[]){0, 0, 10, 1000, 2, 1, 1, 1, 2, 1}, NULL);
    capture_end(&writer, 0);
}

static const char *folded(const struct profile *profile)
{
    static char text[512];
    FILE *out = fmemopen(text, sizeof text, "w");
    text[0] = '\0';
    report_folded(out, profile, &profile->events[0]);
    fclose(out);
    return text;
}

static void the_crc_is_zlibs(void **state)
{
    (void)state;
    write_profile("leaf");
    assert_int_equal(capture_crc((const uint8_t *)log_text, log_size),
                     crc32(0, (const Bytef *)log_text, (uInt)log_size));
}

static void names_stay_text(void **state)
{
    (void)state;
    write_profile("a;b\033[2J\n\xC2\x9B");
    assert_string_equal(folded(read_log(log_text, log_size)), "main;a:b?[2J??? 2000\nmain 1000\n");
}

static void damage_never_changes_a_result_silently(void **state)
{
    (void)state;
    static char damaged[sizeof log_text];
    unsigned noticed = 0;
    write_profile("leaf");
    for (uint64_t seed = 0; seed < 3000; seed++) {
        uint64_t random = seed * 977;
        size_t at = random_below(&random, log_size),
               length = min_u64(random_below(&random, 600), log_size - at);
        size_t size = log_size;
        memcpy(damaged, log_text, log_size);
        if (seed % 3 == 0) {
            damaged[at] = (char)random_below(&random, 256);
        } else if (seed % 3 == 1) {
            memcpy(damaged + at, log_text + at + length, log_size - at - length);
            size -= length;
        } else {
            memcpy(damaged + at + length, log_text + at, log_size - at);
            size += length;
        }
        const struct profile *profile = read_log(damaged, size);
        if (profile_is_whole(profile))
            assert_string_equal(folded(profile), "main;leaf 2000\nmain 1000\n");
        assert_true(profile->events[0].total.weight <= 3000);
        noticed += !profile_is_whole(profile);
    }
    assert_true(noticed < 100); /* the parity repairs nearly all */
}

/* Sound lines that hold nonsense. The sanitizers are the judge, and the loss must be stated. */
static void hostile_records_are_refused(void **state)
{
    (void)state;

    unsigned refused = 0;
    FILE *sink = fopen("/dev/null", "w");
    for (uint64_t seed = 0; seed < 3000; seed++) {
        uint64_t random = seed * 31, numbers[24];
        begin();
        for (unsigned i = 0; i < 6; i++) {
            for (size_t n = 0; n < LENGTH(numbers); n++)
                numbers[n] = random_below(&random, random_below(&random, 12) ? 4 : UINT64_MAX);
            record((enum record_type)(1 + random_below(&random, RECORD_SPANS)),
                   random_below(&random, LENGTH(numbers)), numbers, NULL);
            capture_flush(&writer);
        }
        const struct profile *profile = read_log(log_text, log_size);
        report_profile(sink, profile, &(struct report_options){0});
        assert_true(profile->frames.count < 1000);
        refused += profile->lines_lost > 0;
    }
    fclose(sink);
    assert_true(refused > 1000);
}

static void counts_that_were_not_taken_are_not_numbers(void **state)
{
    (void)state;
    char text[512] = "";
    begin();
    capture_event(&writer, 0, &(struct event_record){.name = "=idle", .enabled_ns = 8});
    capture_event(&writer, 1,
                  &(struct event_record){.name = "absent", .flags = EVENT_UNSUPPORTED, .enabled_ns = 8});
    capture_event(
        &writer, 2,
        &(struct event_record){
            .name = "half", .value = 5, .estimate = 10, .enabled_ns = 8, .running_ns = 4, .ratio_base = 1});
    capture_end(&writer, 0);
    FILE *out = fmemopen(text, sizeof text, "w");
    report_counts_separated(out, read_log(log_text, log_size), ";");
    fclose(out);
    assert_string_equal(
        text, "<not counted>;;'=idle;0;0.00;;\n<not supported>;;absent;0;100.00;;\n10;;half;4;50.00;;\n");
}

static void json_is_utf8_and_columns_are_quoted_whatever_the_name(void **state)
{
    (void)state;
    char text[512] = "";
    begin();
    capture_event(&writer, 0, &(struct event_record){.name = "cpu/a=1,b=\"\xE9\"/", .enabled_ns = 8});
    capture_end(&writer, 0);
    FILE *out = fmemopen(text, sizeof text, "w");
    report_counts_separated(out, read_log(log_text, log_size), ",");
    report_json_string(out, "caf\xE9 caf\xC3\xA9 \xED\xA0\x80 \xF0\x9F\x98\x80 \xC3");
    fclose(out);
    assert_string_equal(text, "<not counted>,,\"cpu/a=1,b=\"\"\xE9\"\"/\",0,0.00,,\n"
                              "\"caf\\u00e9 caf\xC3\xA9 \\u00ed\\u00a0\\u0080 \xF0\x9F\x98\x80 \\u00c3\"");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(json_is_utf8_and_columns_are_quoted_whatever_the_name),
        cmocka_unit_test(the_crc_is_zlibs),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(damage_never_changes_a_result_silently),
        cmocka_unit_test(hostile_records_are_refused),
        cmocka_unit_test(counts_that_were_not_taken_are_not_numbers),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
