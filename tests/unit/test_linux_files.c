/* The tree of a Linux program's files, and saving one that a target has sent. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/linux/results.h"
#include "lib/base/bits.h"
#include "lib/base/random.h"
#include "lib/job/link.h"
#include "tests/unit/support/unit.h"

typedef VECTOR(char) buffer;

static void append(void *context, const char *bytes, size_t size)
{
    buffer *out = context;
    out->items = reserve(out->items, &out->capacity, out->count + size, 1);
    memcpy(out->items + out->count, bytes, size);
    out->count += size;
}

static buffer tree_of(const char *const *paths, size_t count, uint32_t flags)
{
    buffer out = {0};
    for (size_t i = 0; i < count; i++)
        tree_put(&(struct tree_entry){{.kind = TREE_FILE, .flags = flags, .size = strlen(paths[i])},
                                      paths[i],
                                      (const uint8_t *)paths[i]},
                 append, &out);
    tree_put_end(append, &out);
    return out;
}

static void a_damaged_tree_is_read_within_its_bounds_and_a_cut_one_is_noticed(void **state)
{
    static const char *const paths[] = {"/a", "/seven_7", "/a/longer/one"};
    buffer whole = tree_of(paths, LENGTH(paths), 0);
    (void)state;
    for (uint64_t seed = 0; seed < 5000; seed++) {
        uint64_t random = seed;
        const size_t size = seed % 2 ? whole.count : 1 + random_below(&random, whole.count);
        uint8_t *copy = memcpy(malloc(size), whole.items, size);
        if (seed % 2)
            copy[random_below(&random, size)] = (uint8_t)random_below(&random, 256);
        struct bytes tree = bytes_over(copy, size);
        size_t count = 0;
        for (struct tree_entry entry; tree_next(&tree, &entry); count++) {
            assert_int_equal(strlen(entry.path) + 1, entry.header.path_size);
            assert_true(entry.data + entry.header.size <= copy + size);
            if (seed % 2 == 0)
                assert_memory_equal(entry.data, paths[count % LENGTH(paths)], entry.header.size);
        }
        if (seed % 2 == 0)
            assert_int_equal(tree.overrun, size < whole.count);
        free(copy);
    }
    free(whole.items);
}

static void only_the_libraries_that_are_held_are_left_out(void **state)
{
    static const char *const paths[] = {"/held", "/new"};
    buffer whole = tree_of(paths, LENGTH(paths), TREE_LIBRARY);
    const uint64_t held = link_base_id(paths[0], strlen(paths[0]));
    const struct mapping sent =
        map_file(gather_leave_out((struct mapping){whole.items, whole.count}, &held, 1));
    struct bytes tree = bytes_over(sent.bytes, sent.size);
    struct tree_entry entry;
    (void)state;
    assert_true(tree_next(&tree, &entry) && entry.header.flags & TREE_HELD && !entry.header.size);
    assert_true(tree_next(&tree, &entry) && !(entry.header.flags & TREE_HELD) && entry.header.size == 4);
    free(whole.items);
}

static void no_name_from_a_target_leads_out_of_the_folder(void **state)
{
    char top[] = "/tmp/bareperf-test-XXXXXX";
    (void)state;
    assert_non_null(mkdtemp(top));
    char *absolute = format_string("/%s/escaped", top), *before = getcwd(NULL, 0);
    const char *const paths[] = {
        "/../escaped", "../escaped", "/./../escaped", absolute, "/link/escaped", "/", "", "/.."};
    assert_int_equal(
        chdir(top) | mkdir("out", 0700) | symlink("..", "out/link") | symlink("../escaped", "out/file"), 0);

    for (size_t i = 0; i < LENGTH(paths); i++) {
        buffer tree = tree_of(&paths[i], 1, 0);
        assert_int_equal(
            results_take((struct mapping){tree.items, tree.count}, "out", &(struct gathering){0}),
            STATUS_FAILED);
        free(tree.items);
    }
    buffer tree = tree_of((const char *[]){"/file"}, 1, 0);
    assert_int_equal(results_take((struct mapping){tree.items, tree.count}, "out", &(struct gathering){0}),
                     STATUS_OK);
    assert_int_equal(map_path("out/file").size, 5);
    /* The refused files were saved aside, and nothing else is in either folder. */
    const char *const aside[] = {"out/escaped.new1", "out/escaped.new2", "out/escaped.new3",
                                 "out/escaped.new4", "out/escaped.new5", "out/.new1",
                                 "out/.new2",        "out/...new1"};
    for (size_t i = 0; i < LENGTH(aside); i++)
        assert_int_equal(unlink(aside[i]), 0);
    assert_int_equal(unlink("out/file") | unlink("out/link") | rmdir("out") | chdir(before) | rmdir(top), 0);
    free(tree.items);
    free(absolute);
    free(before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_damaged_tree_is_read_within_its_bounds_and_a_cut_one_is_noticed),
        cmocka_unit_test(only_the_libraries_that_are_held_are_left_out),
        cmocka_unit_test(no_name_from_a_target_leads_out_of_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
