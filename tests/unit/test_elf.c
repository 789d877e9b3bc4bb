/* The ELF, symbol and call-frame readers, on the built-in workload. */
#include <stdlib.h>
#include <string.h>

#include "host/system/files.h"
#include "lib/base/random.h"
#include "lib/code/eh_frame.h"
#include "lib/object/symbols.h"
#include "tests/unit/support/unit.h"

static struct mapping file;
static struct elf elf;

static int open_demo(void **state)
{
    (void)state;
    file = map_path("build/demo.elf");
    return file.bytes && elf_open(&elf, file.bytes, file.size) ? 0 : -1;
}

static struct symbol named(struct symbols symbols, const char *name)
{
    for (size_t i = 0; i < symbols.count; i++)
        if (strcmp(symbols.items[i].name, name) == 0)
            return symbols.items[i];
    return (struct symbol){0};
}

static void every_address_has_one_function(void **state)
{
    (void)state;
    struct symbols symbols = symbols_from_elf(&elf, 0x1000000);
    struct symbol function = named(symbols, "main");
    assert_string_equal(symbols_find(symbols, function.address + function.size - 1)->name, "main");
    assert_null(symbols_find(symbols, 0x1000000));
    for (size_t i = 1; i < symbols.count; i++)
        assert_true(symbols.items[i - 1].address + symbols.items[i - 1].size <= symbols.items[i].address);
    /* A weak function counts too. */
    assert_true(named(symbols, "memset").size > 100);
    free(symbols.items);
}

static void a_function_without_a_frame_is_told_from_one_with(void **state)
{
    (void)state;
    const Elf64_Phdr *table = elf_find_phdr(&elf, PT_GNU_EH_FRAME);
    const void *header = elf.bytes + table->p_offset;
    struct symbols symbols = symbols_from_elf(&elf, (uintptr_t)header - table->p_vaddr);
    struct symbol leaf = named(symbols, "collatz_steps"), caller = named(symbols, "main");

    assert_int_equal(eh_frame_return_offset(header, leaf.address + leaf.size / 2), 0);
    assert_int_equal(eh_frame_return_offset(header, caller.address), 0);
    assert_int_equal(eh_frame_return_offset(header, caller.address + 1), 8);
    assert_int_equal(eh_frame_return_offset(header, caller.address + caller.size / 2), EH_FRAME_FRAMED);
    assert_int_equal(eh_frame_return_offset(header, 0), -1);
    free(symbols.items);
}

static void a_size_that_wraps_around_leaves_no_aliases(void **state)
{
    struct object {
        Elf64_Ehdr ehdr;
        Elf64_Shdr code, table, strings;
        Elf64_Sym symbols[2];
        char names[8];
    } object = {
        .ehdr = {.e_ident = ELFMAG "\2\1", .e_shoff = offsetof(struct object, code), .e_shnum = 3},
        .code = {.sh_flags = SHF_EXECINSTR},
        .table = {.sh_type = SHT_SYMTAB,
                  .sh_offset = offsetof(struct object, symbols),
                  .sh_size = sizeof object.symbols,
                  .sh_link = 2},
        .strings = {.sh_offset = offsetof(struct object, names), .sh_size = sizeof object.names},
        .symbols = {{.st_name = 1, .st_info = STT_FUNC, .st_value = 16, .st_size = UINT64_MAX},
                    {.st_name = 3, .st_info = STT_FUNC, .st_value = 16, .st_size = 1}},
        .names = "\0a\0b",
    };
    struct elf wrapping;
    (void)state;
    assert_true(elf_open(&wrapping, &object, sizeof object));
    struct symbols symbols = symbols_from_elf(&wrapping, 0);
    assert_int_equal(symbols.count, 1);
    free(symbols.items);
}

static void a_damaged_file_is_read_within_its_bounds(void **state)
{
    (void)state;
    unsigned opened = 0;
    for (uint64_t seed = 0; seed < 1500; seed++) {
        uint64_t random = seed * 7919;
        size_t size = seed % 10 ? file.size : 1 + random_below(&random, file.size);
        uint8_t *copy = memcpy(malloc(size), file.bytes, size);
        /* The section table is at the end. */
        for (unsigned i = 0; i < 8 && size == file.size; i++)
            copy[i ? size - 1 - random_below(&random, 1500) : 16 + random_below(&random, 48)] =
                (uint8_t)random_below(&random, 256);

        struct elf damaged;
        char build_id[BUILD_ID_TEXT_SIZE];
        if (elf_open(&damaged, copy, size)) {
            assert_int_equal(size, file.size);
            elf_build_id(&damaged, build_id);
            free(symbols_from_elf(&damaged, 0).items);
            opened++;
        }
        free(copy);
    }
    assert_true(opened > 500);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_address_has_one_function),
        cmocka_unit_test(a_function_without_a_frame_is_told_from_one_with),
        cmocka_unit_test(a_size_that_wraps_around_leaves_no_aliases),
        cmocka_unit_test(a_damaged_file_is_read_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, open_demo, NULL);
}
