/* Transfers to a target over a simulated serial line, and the messages that carry them. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/base/random.h"
#include "lib/job/transfer.h"
#include "lib/util/alloc.h"
#include "tests/unit/support/unit.h"

#define ID         7U
#define STEP_MS    10U
#define IN_FLIGHT  1024U
#define HEAD_BYTES 32U /* about what a message has besides its bytes, in characters */

struct conditions {
    size_t size;
    uint64_t baud, latency_ms;
    unsigned lost_percent, repeated_percent, late_percent; /* of the messages, both ways */
    unsigned buffer;        /* messages that can wait to go to the target; 0 for any number */
    uint64_t forgets_at_ms; /* the target loses what it has received; 0 for never */
    uint64_t dies_at_ms;    /* 0 for never */
};

struct outcome {
    bool arrived;
    uint64_t ms, parts, polls;
    uint64_t overlaps; /* parts that the target heard while it transmitted */
};

struct direction {
    uint64_t busy_until_ms;
    size_t count;
    struct flight {
        uint64_t due_ms;
        struct link_message message;
    } flights[IN_FLIGHT];
};

static struct simulation {
    struct conditions line;
    uint64_t random, now_ms;
    struct direction to_target, to_host;
} simulation;

static bool happens(unsigned percent)
{
    return random_below(&simulation.random, 100) < percent;
}

static void transmit(struct direction *way, const struct link_message *message)
{
    const struct conditions *line = &simulation.line;
    if (way == &simulation.to_target && line->buffer && way->count >= line->buffer)
        return;
    way->busy_until_ms = max_u64(way->busy_until_ms, simulation.now_ms) +
                         (message->size * 4 / 3 + HEAD_BYTES) * 10 * 1000 / line->baud;
    for (unsigned copies = happens(line->lost_percent) ? 0 : 1U + happens(line->repeated_percent); copies;
         copies--) {
        const uint64_t delay_ms = happens(line->late_percent) ? random_below(&simulation.random, 3000) : 0;
        assert_in_range(way->count, 0, IN_FLIGHT - 1);
        way->flights[way->count++] =
            (struct flight){way->busy_until_ms + line->latency_ms + delay_ms, *message};
    }
}

/* The one that has been due for longest. */
static bool arrive(struct direction *way, struct link_message *message)
{
    struct flight *first = way->flights;
    for (size_t i = 1; i < way->count; i++)
        first = way->flights[i].due_ms < first->due_ms ? &way->flights[i] : first;
    if (!way->count || first->due_ms > simulation.now_ms)
        return false;
    *message = first->message;
    *first = way->flights[--way->count];
    return true;
}

static void run_target(struct transfer_receiver *receiver, struct outcome *outcome)
{
    const struct conditions *line = &simulation.line;
    if (line->forgets_at_ms && simulation.now_ms == line->forgets_at_ms) {
        receiver->parts = (struct part_set){0};
        memset(receiver->bytes, 0, receiver->size);
    }
    for (struct link_message message; arrive(&simulation.to_target, &message);) {
        if (line->dies_at_ms && simulation.now_ms >= line->dies_at_ms)
            continue;
        outcome->overlaps +=
            message.type == LINK_PART && simulation.now_ms < simulation.to_host.busy_until_ms;
        transfer_receive(receiver, &message);
        if (message.type == LINK_DELIVER) {
            const struct link_message answer = transfer_answer(receiver, &message);
            transmit(&simulation.to_host, &answer);
        }
    }
}

/* Fails the test if the sender believes that bytes arrived which did not. */
static struct outcome simulate(struct conditions line, uint64_t seed)
{
    uint8_t *bytes = allocate(line.size, 1);
    struct transfer_receiver receiver = {.id = ID, .size = line.size, .bytes = allocate(line.size, 1)};
    struct transfer_sender sender = transfer_begin(LINK_DELIVER, ID, bytes, line.size, 0);
    struct outcome outcome = {0};
    memset(&simulation, 0, sizeof simulation);
    simulation.line = line;
    simulation.random = seed * UINT64_C(0x9E3779B97F4A7C15);
    for (size_t i = 0; i < line.size; i++)
        bytes[i] = (uint8_t)random_below(&simulation.random, 256);

    while (!transfer_is_sent(&sender) && !transfer_has_failed(&sender, simulation.now_ms)) {
        struct link_message message;
        for (; transfer_next(&sender, simulation.now_ms, &message); transmit(&simulation.to_target, &message))
            outcome.parts += message.type == LINK_PART;
        simulation.now_ms += STEP_MS;
        run_target(&receiver, &outcome);
        while (arrive(&simulation.to_host, &message))
            transfer_hear(&sender, simulation.now_ms, &message);
    }
    outcome.arrived = transfer_is_sent(&sender);
    outcome.ms = simulation.now_ms;
    outcome.polls = sender.polls;
    if (outcome.arrived) {
        assert_true(transfer_is_received(&receiver));
        assert_memory_equal(receiver.bytes, bytes, line.size);
    }
    free(bytes);
    free(receiver.bytes);
    return outcome;
}

static void a_clean_line_carries_each_part_once_at_any_speed(void **state)
{
    (void)state;
    static const struct conditions lines[] = {
        {.baud = 115200},
        {.baud = 115200, .latency_ms = 50},
        {.baud = 115200, .latency_ms = 3000},
        {.baud = 9600, .latency_ms = 500},
        {.baud = 1200},
    };
    static const size_t sizes[] = {1, LINK_PART_BYTES, LINK_PART_BYTES + 1, 16 * (size_t)LINK_PART_BYTES,
                                   20000};
    for (size_t i = 0; i < LENGTH(lines) * LENGTH(sizes); i++) {
        struct conditions line = lines[i % LENGTH(lines)];
        line.size = sizes[i / LENGTH(lines)];
        const struct outcome outcome = simulate(line, i);
        assert_true(outcome.arrived);
        assert_int_equal(outcome.parts, (line.size + LINK_PART_BYTES - 1) / LINK_PART_BYTES);
        assert_int_equal(outcome.overlaps, 0);
    }
}

static void a_long_transfer_takes_few_round_trips(void **state)
{
    (void)state;
    const size_t parts = 1000;
    const struct outcome outcome =
        simulate((struct conditions){.size = parts * LINK_PART_BYTES, .baud = 115200, .latency_ms = 50}, 1);
    assert_int_equal(outcome.parts, parts);
    assert_in_range(outcome.polls, 1, parts / 64);
}

static void loss_repeats_and_reordering_change_no_byte(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < 100; seed++) {
        uint64_t random = seed;
        const struct conditions line = {
            .size = 1 + random_below(&random, seed % 20 ? 30000 : 200000),
            .baud = 115200,
            .latency_ms = random_below(&random, 300),
            .lost_percent = (unsigned)random_below(&random, 20),
            .repeated_percent = (unsigned)random_below(&random, 30),
            .late_percent = (unsigned)random_below(&random, 20),
        };
        assert_true(simulate(line, seed).arrived);
    }
}

static void only_lost_parts_are_sent_again(void **state)
{
    (void)state;
    const size_t parts = 1000;
    const struct outcome outcome =
        simulate((struct conditions){.size = parts * LINK_PART_BYTES, .baud = 115200, .lost_percent = 5}, 1);
    assert_true(outcome.arrived);
    assert_in_range(outcome.parts, parts + 30, parts + 80);
}

static void bursts_shrink_to_fit_a_small_buffer(void **state)
{
    (void)state;
    const size_t parts = 200;
    for (unsigned buffer = 1; buffer < 8; buffer++) {
        const struct outcome outcome = simulate(
            (struct conditions){.size = parts * LINK_PART_BYTES, .baud = 115200, .buffer = buffer}, 1);
        assert_true(outcome.arrived);
        assert_in_range(outcome.parts, parts, 2 * parts);
    }
}

static void a_target_that_forgets_is_sent_everything_again(void **state)
{
    (void)state;
    const size_t parts = 100;
    const struct outcome outcome = simulate(
        (struct conditions){.size = parts * LINK_PART_BYTES, .baud = 115200, .forgets_at_ms = 2000}, 1);
    assert_true(outcome.arrived);
    assert_in_range(outcome.parts, parts + 16, 2 * parts);
}

static void a_dead_target_is_given_up_on_with_little_sent(void **state)
{
    (void)state;
    struct outcome outcome =
        simulate((struct conditions){.size = 100000, .baud = 115200, .dies_at_ms = 1500}, 1);
    assert_false(outcome.arrived);
    assert_in_range(outcome.ms, 30000, 40000);
    assert_in_range(outcome.parts, 16, 48);

    outcome = simulate((struct conditions){.size = 100000, .baud = 115200, .lost_percent = 100}, 1);
    assert_false(outcome.arrived);
    assert_int_equal(outcome.parts, 16);
}

static void a_line_that_passes_only_polls_is_given_up_on(void **state)
{
    (void)state;
    static const uint8_t bytes[5000];
    struct transfer_sender sender = transfer_begin(LINK_DELIVER, ID, bytes, sizeof bytes, 0);
    const struct transfer_receiver receiver = {.id = ID, .size = sizeof bytes};
    for (struct link_message message; !transfer_has_failed(&sender, 0);) {
        assert_true(transfer_next(&sender, 0, &message));
        assert_in_range(sender.polls, 0, 20);
        if (message.type == LINK_DELIVER) {
            const struct link_message answer = transfer_answer(&receiver, &message);
            transfer_hear(&sender, 0, &answer);
        }
    }
}

static void a_part_that_does_not_fit_is_ignored(void **state)
{
    (void)state;
    enum {
        PART = LINK_PART_BYTES
    };
    static const struct link_message wrong[] = {
        {.type = LINK_PART, .id = ID + 1, .size = PART},
        {.type = LINK_RUN, .id = ID, .size = PART},
        {.type = LINK_PART, .id = ID, .size = PART - 1},
        {.type = LINK_PART, .id = ID, .offset = 1, .size = PART},
        {.type = LINK_PART, .id = ID, .offset = PART, .size = PART},
        {.type = LINK_PART, .id = ID, .offset = 2 * (uint64_t)PART, .size = PART},
    };
    uint8_t bytes[PART + 1];
    struct transfer_receiver receiver = {.id = ID, .size = sizeof bytes, .bytes = bytes};
    for (size_t i = 0; i < LENGTH(wrong); i++)
        transfer_receive(&receiver, &wrong[i]);
    const struct link_message answer = transfer_answer(&receiver, &(struct link_message){0});
    assert_int_equal(answer.total, 0);
    assert_int_equal(answer.size, 0);
}

static void keep_text(void *text, const char *bytes, size_t size)
{
    *(char *)mempcpy(text, bytes, size) = '\0';
}

static void a_message_with_a_flipped_bit_is_refused_or_unchanged(void **state)
{
    (void)state;
    const struct link_message sent = {LINK_PART, UINT32_MAX, 960,
                                      5000,      40,         "forty bytes of some part of some job"};
    char text[CAPTURE_MAX_LINE];
    link_send(&sent, keep_text, text);
    const size_t bits = 8 * strlen(text);
    size_t refused = 0;
    for (size_t bit = 0; bit < bits; bit++) {
        struct link_message heard;
        link_send(&sent, keep_text, text);
        text[bit / 8] = (char)(text[bit / 8] ^ 1 << bit % 8);
        if (!link_parse(text, &heard)) {
            refused++;
            continue;
        }
        assert_true(heard.type == sent.type && heard.id == sent.id && heard.offset == sent.offset &&
                    heard.total == sent.total && heard.size == sent.size);
        assert_memory_equal(heard.bytes, sent.bytes, sent.size);
    }
    assert_in_range(refused, bits - 24, bits - 8); /* the line's end is not checked */
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_clean_line_carries_each_part_once_at_any_speed),
        cmocka_unit_test(a_long_transfer_takes_few_round_trips),
        cmocka_unit_test(loss_repeats_and_reordering_change_no_byte),
        cmocka_unit_test(only_lost_parts_are_sent_again),
        cmocka_unit_test(bursts_shrink_to_fit_a_small_buffer),
        cmocka_unit_test(a_target_that_forgets_is_sent_everything_again),
        cmocka_unit_test(a_dead_target_is_given_up_on_with_little_sent),
        cmocka_unit_test(a_line_that_passes_only_polls_is_given_up_on),
        cmocka_unit_test(a_part_that_does_not_fit_is_ignored),
        cmocka_unit_test(a_message_with_a_flipped_bit_is_refused_or_unchanged),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
