#include <stdlib.h>

#include "lib/base/random.h"
#include "sampler/ring.h"
#include "tests/unit/support/unit.h"

#define RING_BYTES (1U << 22)

static struct ring new_ring(void)
{
    static uint64_t memory[RING_BYTES / sizeof(uint64_t)];
    return (struct ring){(struct sample *)memory, (struct sample *)memory, sizeof memory};
}

/* Every word of the stack repeats the time, so that a torn sample shows. */
static void push(struct ring *ring, unsigned event, uint64_t weight, uint64_t time, uint64_t ip,
                 unsigned words)
{
    struct sample *sample = ring->head;
    sample->header = sample_header(weight, event) + words;
    sample->tsc = time;
    sample->ip = ip;
    for (unsigned i = 0; i < words; i++)
        sample->stack[i] = time;
    ring->head = sample_next(sample);
}

static void thinning_halves_one_event_and_keeps_all_weight(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 200; seed++) {
        struct ring ring = new_ring();
        uint64_t random = seed, weights[3] = {0}, counts[3] = {0};
        for (uint64_t time = 1, last = random_below(&random, 300); time <= last; time++) {
            unsigned event = (unsigned)random_below(&random, 3);
            uint64_t weight = 1 + random_below(&random, 1000);
            push(&ring, event, weight, time, 0, (unsigned)random_below(&random, 20));
            weights[event] += weight;
            counts[event]++;
        }

        assert_int_equal(ring_thin(&ring, 1, &random), counts[1] / 2);
        counts[1] -= counts[1] / 2;
        uint64_t previous = 0;
        for (struct sample *sample = ring.first; sample < ring.head; sample = sample_next(sample)) {
            assert_true(sample->tsc > previous);
            previous = sample->tsc;
            for (unsigned i = 0; i < sample_words(sample); i++)
                assert_int_equal(sample->stack[i], sample->tsc);
            weights[sample_event(sample)] -= sample_weight(sample);
            counts[sample_event(sample)]--;
        }
        for (unsigned event = 0; event < 3; event++)
            assert_int_equal(weights[event] | counts[event], 0);
    }
}

/* Keeping every second sample would give one of these two places everything. */
static void thinning_is_fair_to_samples_that_alternate(void **state)
{
    (void)state;
    struct ring ring = new_ring();
    uint64_t random = 1, light = 0;
    for (uint64_t i = 0; i < 100000; i++)
        push(&ring, 0, i % 2 ? 300 : 100, i, i % 2, 0);
    for (unsigned round = 0; round < 3; round++)
        ring_thin(&ring, 0, &random);
    for (struct sample *sample = ring.first; sample < ring.head; sample = sample_next(sample))
        light += sample->ip ? 0 : sample_weight(sample);
    assert_in_range(light, 5000000 * 0.95, 5000000 * 1.05);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(thinning_halves_one_event_and_keeps_all_weight),
        cmocka_unit_test(thinning_is_fair_to_samples_that_alternate),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
