/* Our reader of .eh_frame, beside libdw's and on damaged tables. */
#include <stdlib.h>
#include <string.h>

#include "host/symbols/debug_info.h"
#include "host/symbols/elf_file.h"
#include "lib/base/random.h"
#include "lib/code/eh_frame.h"
#include "lib/util/alloc.h"
#include "tests/unit/support/unit.h"

#define DEMO "build/demo.elf"

static struct elf elf;
static struct code section;
static struct eh_frame table;

static int open_demo(void **state)
{
    const struct mapping file = map_path(DEMO);
    (void)state;
    if (!file.bytes || !elf_open(&elf, file.bytes, file.size))
        return -1;
    const Elf64_Shdr *frames = elf_find_named(&elf, ".eh_frame");
    const uint64_t header = elf_find_phdr(&elf, PT_GNU_EH_FRAME)->p_vaddr;
    const Elf64_Phdr *segment = elf_find_load(&elf, header);
    section = (struct code){elf_file_section(&elf, frames), frames->sh_addr, 8};
    table = eh_frame_open(
        (struct code){bytes_over(elf.bytes + segment->p_offset, segment->p_filesz), segment->p_vaddr, 8},
        header);
    return 0;
}

static void every_rule_is_libdws(void **state)
{
    struct debug_info *info = debug_info_open(DEMO, &elf);
    const Elf64_Shdr *text = elf_find_named(&elf, ".text");
    unsigned compared = 0;
    (void)state;
    for (uint64_t address = text->sh_addr; address < text->sh_addr + text->sh_size; address += 3) {
        const struct return_rule theirs = debug_info_rule(info, address);
        struct cfi_rule ours;
        if (!theirs.found)
            continue;
        assert_true(eh_frame_rule(&table, address, &ours));
        assert_int_equal(ours.cfa.base, theirs.from_fp ? CFI_FP : CFI_SP);
        assert_int_equal(ours.cfa.offset + ours.ip.offset, theirs.return_offset);
        assert_int_equal(ours.fp.base, theirs.restores_fp ? CFI_CFA : CFI_UNCHANGED);
        if (theirs.restores_fp)
            assert_int_equal(ours.cfa.offset + ours.fp.offset, theirs.fp_offset);
        compared++;
    }
    assert_true(compared > 5000);
    assert_int_equal(eh_frame_list(section, NULL), table.count);
    debug_info_close(info);
}

static void a_damaged_section_is_read_within_its_bounds(void **state)
{
    const size_t size = 2000;
    unsigned found = 0;
    (void)state;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        uint64_t random = seed, start, length;
        uint8_t *copy = memcpy(malloc(size), section.bytes.next, size);
        for (unsigned i = 0; i < 20; i++)
            copy[random_below(&random, size)] = (uint8_t)random_below(&random, 256);
        const struct code damaged = {bytes_over(copy, size), section.address, 8};
        struct eh_frame_entry *entries = allocate(eh_frame_list(damaged, NULL), sizeof *entries);
        for (size_t i = eh_frame_list(damaged, entries); i--;) {
            const struct eh_frame one = {damaged, &entries[i], 1, section.address};
            found +=
                eh_frame_function(&one, section.address + (uint64_t)entries[i].function, &start, &length) &&
                eh_frame_rule(&one, start + length - 1, &(struct cfi_rule){0});
        }
        free(entries);
        free(copy);
    }
    assert_true(found > 2000);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_rule_is_libdws),
        cmocka_unit_test(a_damaged_section_is_read_within_its_bounds),
    };
    return cmocka_run_group_tests(tests, open_demo, NULL);
}
