/* From the driver's journal, its images and the firmware's FPDT to what a capture says. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "dxe/nmi/journal.h"
#include "lib/base/random.h"
#include "lib/object/fpdt.h"
#include "lib/profile/read.h"
#include "lib/report/parts.h"
#include "lib/unwind/send.h"
#include "lib/unwind/stack_floor.h"
#include "tests/unit/support/images.h"

#define MS UINT64_C(1000000)

static struct capture_reader reader;
static struct capture_writer writer;
static const struct profile *const profile = &reader.profile;

static void to_reader(void *context, const char *bytes, size_t size)
{
    capture_read(context, bytes, size);
}

static void finish(void)
{
    capture_end(&writer, 0);
    capture_read_finish(&reader);
    assert_true(profile_is_whole(profile));
}

static void images_at_one_address_stay_apart(void **state)
{
    static const char *const names[] = {"first", "second", "third"};
    static struct boot_sender sender;
    struct image_map map = {0};
    (void)state;
    for (uint64_t i = 0; i < 3; i++)
        image_map_add(&map, 0x10000 + 0x800 * (i % 2), 0x1000, format_string("%s", names[i]),
                      (100 + 10 * i) * MS);
    capture_begin(&writer, to_reader, &reader, 1);
    send_begin(&sender, &writer, &map, NULL, MS);
    for (uint64_t from = 100 * MS, time = 101 * MS; time < 130 * MS; from = time, time += 10 * MS) {
        const struct stack_frame frame = {.image = image_map_find(&map, 0x10900, time), .address = 0x10900};
        encode_wall_time(&sender.encoder, from, time, send_stack(&sender, &frame, 1, false));
    }
    send_end(&sender, &(cause_list){0});
    finish();

    assert_int_equal(profile->wall_samples.count, 3);
    for (size_t i = 0; i < 3; i++) {
        const struct sample_record *sample = &profile->wall_samples.items[i];
        const struct image *image = profile_image(profile, profile->frames.items[sample->frame].address);
        assert_string_equal(image->name, names[i]);
        assert_int_equal(image->unloaded_ns, i < 2 ? (110 + 10 * i) * MS : STILL_LOADED);
        assert_int_equal(sample->time_ns, (101 + 10 * i) * MS);
        assert_int_equal(sample->weight, i ? 10 * MS : MS);
    }
    image_map_free(&map);
}

/* A random walk of calls and returns, some of them hooked, with samples at random points. */
static void the_journal_skips_only_what_cannot_have_changed(void **state)
{
    (void)state;
    enum {
        SAMPLES = 3000,
        WORDS = 2048,
        LOOKED_AT = SNAPSHOT_BYTES / 8
    };
    static uint64_t stack[WORDS], memory[1 << 21], expected[SAMPLES][LOOKED_AT];
    static uintptr_t outer_floors[WORDS]; /* 0 unless a hooked call's return address is in that word */
    struct stack_floor floor = {UINTPTR_MAX, UINTPTR_MAX};
    struct journal journal;
    uint64_t random = 1;
    size_t top = WORDS - LOOKED_AT;
    journal_open(&journal, memory, sizeof memory, (uintptr_t)stack, (uintptr_t)(stack + WORDS));
    for (size_t sample = 0; sample < SAMPLES; sample++) {
        for (size_t pops = random_below(&random, sample % 50 ? 40 : 700); pops && top < WORDS - LOOKED_AT;
             pops--, top++)
            if (outer_floors[top])
                stack_floor_raise(&floor, outer_floors[top]);
        for (size_t pushes = random_below(&random, sample % 70 ? 46 : 700); pushes && top; pushes--) {
            stack[--top] = random_below(&random, BIT64(40));
            outer_floors[top] =
                random_below(&random, 30) ? 0 : stack_floor_lower(&floor, (uintptr_t)&stack[top]);
        }
        memcpy(expected[sample], &stack[top], sizeof expected[sample]);
        struct journal_entry *entry = journal_add(&journal, (struct registers){1, (uintptr_t)&stack[top], 0},
                                                  stack_floor_sample(&floor));
        assert_non_null(entry);
        entry->tsc = sample;
    }
    struct bytes copy;
    for (const struct journal_entry *entry = NULL; (entry = journal_replay(&journal, entry, &copy));)
        assert_memory_equal(copy.next, expected[entry->tsc], SNAPSHOT_BYTES);
}

static void the_journal_gives_back_each_stack_and_slows_down_before_it_fills(void **state)
{
    static uint64_t stack[1024], memory[(JOURNAL_STACK_BYTES + 0x30000) / 8];
    struct journal journal;
    uint64_t added = 0, replayed = 0;
    (void)state;
    journal_open(&journal, memory, sizeof memory, (uintptr_t)stack, (uintptr_t)(stack + LENGTH(stack)));
    stack[1023] = 77;
    do
        stack[1000 - added % 3] = added;
    while (
        journal_add(&journal, (struct registers){1, (uintptr_t)&stack[1000 - added % 3], 0}, UINTPTR_MAX) &&
        ++added);
    assert_in_range(added, 700, 2000); /* after the first quarter, each holds only the word that changed */
    assert_in_range(journal.halvings, 3, 6);

    struct bytes copy;
    for (const struct journal_entry *entry = NULL; (entry = journal_replay(&journal, entry, &copy));
         replayed++) {
        assert_int_equal(bytes_field(copy, 0, 8), replayed);
        assert_int_equal(bytes_field(copy, bytes_left(&copy) - 8, 8), 77);
    }
    assert_int_equal(replayed, added);

    journal_open(&journal, memory, sizeof memory, (uintptr_t)stack, (uintptr_t)(stack + LENGTH(stack)));
    assert_non_null(journal_add(&journal, (struct registers){1, 0x1000, 0}, UINTPTR_MAX));
    assert_non_null(journal_replay(&journal, NULL, &copy));
    assert_int_equal(bytes_left(&copy), 0);
}

static uint8_t tables[512];

static struct bytes in_tables(const void *context, uint64_t address)
{
    (void)context;
    return bytes_part(bytes_over(tables, sizeof tables), address, sizeof tables - address);
}

static size_t put_event(size_t at, unsigned id, uint64_t time_ns, const char *name)
{
    put(tables, at, 0x01281011, 4);
    put(tables, at + 4, id, 2);
    put(tables, at + 10, time_ns, 8);
    memcpy(tables + at + 34, name, strlen(name) + 1);
    return at + 0x28;
}

static void assert_fpdt_is(const char *expected)
{
    char text[256];
    FILE *out = fmemopen(text, sizeof text, "w");
    const struct fpdt fpdt = fpdt_read(&(struct memory){in_tables, NULL}, 0);
    for (const struct fpdt_event *event = fpdt.events.items; event < fpdt.events.items + fpdt.events.count;
         event++)
        fprintf(out, "%s %s at %lu for %lu\n", event->is_mark ? "mark" : span_kind_name(event->kind),
                event->name, event->began_ns / MS, event->duration_ns / MS);
    fclose(out);
    free(fpdt.events.items);
    assert_string_equal(text, expected);
}

static void the_fpdt_gives_marks_and_nested_spans(void **state)
{
    enum {
        FBPT = 64
    };
    (void)state;
    put(tables, 4, 52, 4);
    put(tables, 36, 0x01100000, 4);
    put(tables, 44, FBPT, 8);
    PUT_BYTES(tables, FBPT, "FBPT");
    put(tables, FBPT + 8, 0x02300002, 4);
    put(tables, FBPT + 16, 3 * MS, 8);
    size_t end = put_event(FBPT + 56, 0x50, 4 * MS, "PEI");
    end = put_event(end, 1, 5 * MS, "Tpm");
    end = put_event(end, 0x51, 6 * MS, "stray");
    end = put_event(end, 2, 7 * MS, "Tpm");
    end = put_event(end, 0x51, 9 * MS, "PEI");
    put(tables, FBPT + 4, end - FBPT, 4);

    assert_fpdt_is("mark PEI at 4 for 0\nStartImage Tpm at 5 for 2\nmark FPDT: end of reset at 3 for 0\n");

    end = put_event(put_event(FBPT + 56, 0xD800, 10 * MS, "EventRec"), 0xD87F, 910 * MS, "EventRec");
    put(tables, FBPT + 4, end - FBPT, 4);
    assert_fpdt_is("FPDT FspMemoryInit at 10 for 900\nmark FPDT: end of reset at 3 for 0\n");

    /* ACPI's timer wraps after 4,687 ms. */
    end = put_event(put_event(FBPT + 56, 5, 4600 * MS, "Usb"), 6, 114 * MS, "Hub");
    put(tables, FBPT + 4, end - FBPT, 4);
    assert_fpdt_is("Start Usb at 4600 for 200\n");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(images_at_one_address_stay_apart),
        cmocka_unit_test(the_journal_skips_only_what_cannot_have_changed),
        cmocka_unit_test(the_journal_gives_back_each_stack_and_slows_down_before_it_fills),
        cmocka_unit_test(the_fpdt_gives_marks_and_nested_spans),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
