/* Scaling, histograms, the arena and text. */
#include <stdio.h>

#include "lib/base/arena.h"
#include "lib/base/histogram.h"
#include "lib/base/random.h"
#include "lib/base/scale.h"
#include "lib/base/text.h"
#include "tests/unit/support/unit.h"

static uint64_t any_magnitude(uint64_t *random)
{
    return random_below(random, UINT64_MAX) >> random_below(random, 64);
}

static void scale_agrees_with_wide_division(void **state)
{
    (void)state;
    uint64_t random = 1;
    for (unsigned i = 0; i < 100000; i++) {
        uint64_t value = any_magnitude(&random), numerator = any_magnitude(&random),
                 denominator = any_magnitude(&random) | 1;
        unsigned __int128 exact = (unsigned __int128)value * numerator / denominator;
        assert_int_equal(scale(value, numerator, denominator), exact >> 64 ? UINT64_MAX : (uint64_t)exact);
    }
    assert_int_equal(scale(1, 1, 0), UINT64_MAX);
}

static void a_percentile_is_within_one_part_in_32(void **state)
{
    (void)state;
    uint64_t random = 2;
    for (unsigned i = 0; i < 5000; i++) {
        struct histogram histogram = {0};
        uint64_t value = any_magnitude(&random);
        histogram_add(&histogram, value);
        assert_int_equal(histogram_percentile(&histogram, 50), value);
        histogram_add(&histogram, 0);
        histogram_add(&histogram, UINT64_MAX);
        uint64_t median = histogram_percentile(&histogram, 50);
        assert_true(max_u64(median, value) - min_u64(median, value) <= value / 32);
        assert_true(histogram_percentile(&histogram, 99) >= UINT64_MAX - UINT64_MAX / 32);
    }
}

static void the_ends_of_an_arena_never_cross(void **state)
{
    (void)state;
    struct arena arena = {0x1010, 0x3000};
    assert_int_equal((uintptr_t)arena_take(&arena, 1, 0x1000), 0x2000);
    assert_null(arena_take(&arena, 1, 0x1000));
    assert_null(arena_take(&arena, SIZE_MAX, 1));
    assert_null(arena_grow(&arena, 0xFF1));
    assert_int_equal((uintptr_t)arena_grow(&arena, 0xFF0), 0x1010);
    assert_null(arena_take(&arena, 1, 1));
}

static void text_formats_as_printf_does_and_stays_in_bounds(void **state)
{
    (void)state;
    const char *whole = "a 18446744073709551615 0 ff fe00000000 xy % z";
    for (size_t capacity = 1; capacity < 60; capacity++) {
        char ours[60], expected[60];
        struct text text = text_over(ours, capacity);
        text_add(&text, "%s %lu %u %x %lx %.*s %% %c", "a", UINT64_MAX, 0U, 255U, UINT64_C(0xFE) << 32, 2,
                 "xyz", 'z');
        snprintf(expected, capacity, "%s", whole);
        assert_string_equal(ours, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(scale_agrees_with_wide_division),
        cmocka_unit_test(a_percentile_is_within_one_part_in_32),
        cmocka_unit_test(the_ends_of_an_arena_never_cross),
        cmocka_unit_test(text_formats_as_printf_does_and_stays_in_bounds),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
