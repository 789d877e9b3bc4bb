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

static void open_with(struct capture_writer *writer, enum record_type type, const uint64_t *numbers,
                      size_t count)
{
    capture_open(writer, type);
    for (size_t i = 0; i < count; i++)
        capture_number(writer, numbers[i]);
}

/* Frames 1 to DEPTH are main() and a chain of layers under it, and the leaves hang from its last four. */
static void put_code(struct capture_writer *writer, const struct made_up *recipe, uint64_t base)
{
    open_with(writer, RECORD_IMAGE, (uint64_t[]){base, (uint64_t)SPACING * (1 + DEPTH + recipe->functions)},
              2);
    capture_string(writer, "made-up");
    capture_string(writer, "");
    capture_close(writer);
    for (uint64_t i = 0, frame = 1; i < DEPTH + recipe->functions; i++) {
        char name[32];
        uint64_t address = base + (i + 1) * SPACING;
        snprintf(name, sizeof name,
                 i == 0      ? "main"
                 : i < DEPTH ? "layer%lu"
                             : "leaf%lu",
                 i < DEPTH ? i : i - DEPTH);
        open_with(writer, RECORD_SYMBOL, (uint64_t[]){address, SPACING}, 2);
        capture_string(writer, i == DEPTH && recipe->first_name ? recipe->first_name : name);
        capture_close(writer);
        for (uint64_t place = 0; place < (i < DEPTH ? 1 : PLACES); place++, frame++) {
            open_with(
                writer, RECORD_FRAMES,
                (uint64_t[]){frame, i < DEPTH ? i > 0 : frame - DEPTH + place, zigzag(address + 8 * place)},
                3);
            capture_close(writer);
        }
    }
}

void write_made_up(FILE *out, const struct made_up *recipe)
{
    static struct capture_writer writer;
    uint64_t random = recipe->seed * UINT64_C(0x9E3779B97F4A7C15), fifth = recipe->samples / 5;
    uint64_t extra = (uint64_t)((double)fifth * (recipe->slowdown - 1)), count = recipe->samples + extra;
    struct event_record event = {.name = "cpu-clock"};
    event.flags = EVENT_SAMPLED | EVENT_CLOCK;
    event.value = event.estimate = event.enabled_ns = event.running_ns = count * PERIOD_NS;
    event.taken = event.kept = count;
    event.last_period = PERIOD_NS;

    capture_begin(&writer, to_file, out, (uint16_t)recipe->seed);
    capture_fact(&writer, FACT_COMMAND, "made-up");
    capture_event(&writer, 0, &event);
    put_code(&writer, recipe, BASE + recipe->seed % 64 * 0x100000); /* a different load address each time */

    for (uint64_t i = 0; i < count;) {
        open_with(&writer, RECORD_SAMPLES, (uint64_t[]){0, 0, PERIOD_NS, UINT64_C(1000) * PERIOD_NS / 32}, 4);
        for (uint64_t first = i; i < count && (i == first || !capture_line_full(&writer)); i++) {
            bool in_first = random_below(&random, count) < fifth + extra;
            uint64_t function = in_first ? 0 : 1 + random_below(&random, recipe->functions - 1);
            capture_number(&writer, 1 + DEPTH + function * PLACES + random_below(&random, PLACES));
            capture_number(&writer, i == first ? 32 * (i + 1) : 32);
        }
        capture_close(&writer);
    }
    capture_end(&writer, 0);
}
