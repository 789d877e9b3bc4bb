#include "lib/base/bits.h"
#include "lib/base/random.h"
#include "sampler/buffer.h"
#include "tests/unit/support/unit.h"

#define BUFFER_BYTES (1U << 22)

static struct sample_copy copy;

static struct buffer new_buffer(void)
{
    static uint64_t memory[BUFFER_BYTES / sizeof(uint64_t)];
    return buffer_over(memory);
}

/* Every word of the stack repeats the time, so that a torn sample shows. */
static void push(struct buffer *buffer, unsigned event, uint64_t period, uint64_t time, uint64_t ip,
                 unsigned words)
{
    struct stored_sample *sample = buffer->head;
    sample->tsc = time;
    sample->ip = ip;
    for (unsigned i = 0; i < words; i++)
        sample->words[i] = time;
    buffer_commit(buffer, sample, buffer_header(period, event), words);
}

static void thinning_halves_one_event_and_keeps_its_periods(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct buffer buffer = new_buffer();
        uint64_t random = seed, periods[3] = {0}, counts[3] = {0};
        for (uint64_t time = 1, last = random_below(&random, 300); time <= last; time++) {
            unsigned event = (unsigned)random_below(&random, 3);
            uint64_t period = 1 + random_below(&random, 1000);
            push(&buffer, event, period, time, 0, (unsigned)random_below(&random, 20));
            periods[event] += period;
            counts[event]++;
        }

        /* Drained samples take no part. */
        struct sample sample;
        for (uint64_t i = random_below(&random, 50); i && buffer_take(&buffer, &copy, &sample); i--) {
            periods[sample.event] -= sample.period;
            counts[sample.event]--;
        }
        assert_int_equal(buffer_thin(&buffer, 1, &random), counts[1] / 2);
        assert_int_equal(buffer_drained_bytes(&buffer), 0);
        counts[1] -= counts[1] / 2;

        for (uint64_t previous = 0; buffer_take(&buffer, &copy, &sample); previous = sample.tsc) {
            assert_true(sample.tsc > previous);
            for (size_t i = 0; i < sample.stack_words; i++)
                assert_int_equal(sample.stack[i], sample.tsc);
            periods[sample.event] -= sample.period;
            counts[sample.event]--;
        }
        for (unsigned event = 0; event < 3; event++)
            assert_int_equal(periods[event] | counts[event], 0);
    }
}

/* Keeping every second sample would give one of these two places everything. */
static void thinning_is_fair_to_samples_that_alternate(void **state)
{
    (void)state;
    struct buffer buffer = new_buffer();
    uint64_t random = 1, light = 0;
    for (uint64_t i = 0; i < 100000; i++)
        push(&buffer, 0, i % 2 ? 300 : 100, i, i % 2, 0);
    for (unsigned round = 0; round < 3; round++)
        buffer_thin(&buffer, 0, &random);
    for (struct sample sample; buffer_take(&buffer, &copy, &sample);)
        light += sample.ip ? 0 : sample.period;
    assert_in_range(light, 5000000 * 0.95, 5000000 * 1.05);
}

static void compacting_frees_what_was_drained(void **state)
{
    (void)state;
    struct buffer buffer = new_buffer();
    struct sample sample;
    for (uint64_t time = 1; time <= 3; time++)
        push(&buffer, 0, 100, time, 0, 2);
    size_t each = buffer_used_bytes(&buffer) / 3;

    assert_true(buffer_take(&buffer, &copy, &sample));
    assert_int_equal(buffer_drained_bytes(&buffer), each);
    buffer_compact(&buffer);
    assert_int_equal(buffer_used_bytes(&buffer), 2 * each);
    for (uint64_t time = 2; time <= 3; time++) {
        assert_true(buffer_take(&buffer, &copy, &sample));
        assert_int_equal(sample.tsc, time);
    }
    assert_false(buffer_take(&buffer, &copy, &sample));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thinning_halves_one_event_and_keeps_its_periods),
        cmocka_unit_test(thinning_is_fair_to_samples_that_alternate),
        cmocka_unit_test(compacting_frees_what_was_drained),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
