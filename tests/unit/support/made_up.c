#include "tests/unit/support/made_up.h"

#include "lib/base/random.h"

#define BASE      0x400000U
#define SPACING   0x100U
#define PLACES    4U
#define DEPTH     14U
#define PERIOD_NS 256000U

static void to_file(void *out, const char *bytes, size_t size)
{
    fwrite(bytes, 1, size, out);
}

static void name_function(char name[32], uint64_t function)
{
    if (function < DEPTH)
        snprintf(name, 32, function ? "layer%lu" : "main", function);
    else
        snprintf(name, 32, "leaf%lu", function - DEPTH);
}

/* Frames 1 to DEPTH are main() and a chain of layers under it, and the leaves hang from its last four. */
static void put_code(struct encoder *encoder, const struct made_up *recipe, uint64_t base)
{
    const uint64_t size = (uint64_t)SPACING * (1 + DEPTH + recipe->functions);
    encode_image(encoder,
                 &(struct image_record){.base = base, .size = size, .name = "made-up", .build_id = ""});
    for (uint32_t i = 0; i < DEPTH + recipe->functions; i++) {
        const uint64_t address = base + (i + UINT64_C(1)) * SPACING;
        for (uint32_t place = 0; place < (i < DEPTH ? 1 : PLACES); place++)
            encode_frame(encoder, i < DEPTH ? i : DEPTH - place, address + UINT64_C(8) * place, false);
        char name[32];
        name_function(name, i);
        encode_symbol(encoder, address, SPACING,
                      i == DEPTH && recipe->first_name ? recipe->first_name : name);
    }
}

void write_made_up(FILE *out, const struct made_up *recipe)
{
    static struct capture_writer writer;
    static struct encoder encoder;
    struct frame_slot cache[1]; /* no frame comes twice */
    uint64_t random = recipe->seed * UINT64_C(0x9E3779B97F4A7C15), fifth = recipe->samples / 5;
    uint64_t extra = (uint64_t)((double)fifth * (recipe->slowdown - 1)), count = recipe->samples + extra;
    struct event_record event = {.name = "cpu-clock"};
    event.flags = EVENT_SAMPLED | EVENT_CLOCK;
    event.value = event.estimate = event.enabled_ns = event.running_ns = count * PERIOD_NS;
    event.taken = event.kept = count;
    event.last_period = PERIOD_NS;

    capture_begin(&writer, to_file, out, recipe->tag ? recipe->tag : recipe->seed);
    if (recipe->tag)
        capture_set_prefix(&writer, CAPTURE_MARKER "1:", 1);
    capture_fact(&writer, FACT_COMMAND, "made-up");
    capture_event(&writer, 0, &event);
    encoder_begin(&encoder, &writer, PROFILE_PROGRAM, cache, sizeof cache);
    encoder.time_unit_ns = PERIOD_NS / 32;
    put_code(&encoder, recipe, BASE + recipe->seed % 64 * 0x100000); /* a different load address each time */

    for (uint64_t i = 1; i <= count; i++) {
        const bool in_first = random_below(&random, count) < fifth + extra;
        const uint64_t function = in_first ? 0 : 1 + random_below(&random, recipe->functions - 1);
        const uint32_t frame = (uint32_t)(1 + DEPTH + function * PLACES + random_below(&random, PLACES));
        encode_sample(&encoder,
                      &(struct sample_record){.time_ns = i * PERIOD_NS, .weight = PERIOD_NS, .frame = frame},
                      NULL);
    }
    encoder_flush(&encoder);
    capture_end(&writer, 0);
}
