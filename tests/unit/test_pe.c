/* PE and TE images, how they are found in memory and in volumes, and the files that have their symbols. */
#include <stdlib.h>
#include <string.h>

#include "host/symbols/map.h"
#include "host/symbols/pdb.h"
#include "lib/base/bits.h"
#include "lib/object/discover.h"
#include "lib/object/image.h"
#include "lib/object/volume.h"
#include "tests/unit/support/images.h"

static uint8_t image[IMAGE_BYTES + 128];
static struct pe pe;

#define assert_refused(call, expected)                                                                       \
    do {                                                                                                     \
        char message[128];                                                                                   \
        struct text error = text_over(message, sizeof message);                                              \
        assert_false(call);                                                                                  \
        assert_string_equal(message, expected);                                                              \
    } while (0)

static void make_named_pe(void)
{
    static const char codeview[] = "RSDS0123456789abcdef\1\0\0\0c:\\edk2.x\\Build\\DEBUG\\SataDxe.pdb";
    make_pe(image);
    put_call(image, IMAGE_CODE + 0x40, IMAGE_CODE);
    put(image, IMAGE_DEBUG, UINT64_C(28) << 32 | IMAGE_DATA, 8);
    put(image, IMAGE_DATA + 12, 2, 4);
    put(image, IMAGE_DATA + 16, (uint64_t)(IMAGE_DATA + 28) << 32 | sizeof codeview, 8);
    PUT_BYTES(image, IMAGE_DATA + 28, codeview);
}

static void a_te_image_is_its_pe_image(void **state)
{
    (void)state;
    make_named_pe();
    assert_true(pe_parse(&pe, image, IMAGE_BYTES, PE_FILE, NULL));
    uint32_t fingerprint = code_fingerprint(pe_at(&pe, pe.code));
    assert_int_not_equal(fingerprint, 0);

    const uint8_t *te = convert_to_te(image);
    for (enum pe_layout layout = PE_FILE; layout <= PE_LOADED; layout++) {
        assert_true(pe_parse(&pe, te, IMAGE_BYTES - TE_STRIPPED, layout, NULL));
        assert_int_equal(pe.image_size, IMAGE_BYTES);
        assert_int_equal(code_fingerprint(pe_at(&pe, pe.code)), fingerprint);
        struct pe_identity identity = pe_identify(&pe);
        assert_string_equal(identity.name, "SataDxe");
        assert_string_equal(identity.build_id, "30313233343536373839616263646566");
    }
}

static void a_file_that_is_cut_or_broken_is_refused(void **state)
{
    static const struct {
        size_t offset;
        uint32_t value;
        const char *problem;
    } breaks[] = {
        {0, 0, "it has no PE or TE header"},
        {0x3C, UINT32_MAX, "its PE header is cut short or corrupt"},
        {IMAGE_OPTIONAL, 0x107, "its PE header is cut short or corrupt"},
        {IMAGE_COFF + 6, 0xFFFF, "its section table is cut short"},
        {IMAGE_SECTIONS + 8, UINT32_MAX, "a section lies outside the image"},
        {IMAGE_SECTIONS + 20, IMAGE_BYTES, "it ends inside a section"},
        {IMAGE_SECTIONS + 36, 0, "it has no code"},
    };
    (void)state;
    make_pe(image);
    for (size_t size = 0; size < IMAGE_BYTES; size++)
        assert_false(pe_parse(&pe, image, size, PE_FILE, NULL));
    for (size_t i = 0; i < LENGTH(breaks); i++) {
        make_pe(image);
        put(image, breaks[i].offset, breaks[i].value, 4);
        assert_refused(pe_parse(&pe, image, IMAGE_BYTES, PE_FILE, &error), breaks[i].problem);
    }
}

static void coff_symbols_have_short_or_long_names(void **state)
{
    static const char table[] = "eight_ch\x10\0\0\0\1\0\x20\0\2\0"
                                "\0\0\0\0\4\0\0\0\x40\0\0\0\1\0\x20\0\3\0"
                                "variable\0\0\0\0\2\0\0\0\2\0"
                                "\x12\0\0\0a_longer_name\0";
    (void)state;
    make_pe(image);
    put(image, IMAGE_COFF + 12, UINT64_C(3) << 32 | IMAGE_BYTES, 8);
    PUT_BYTES(image, IMAGE_BYTES, table);
    assert_true(pe_parse(&pe, image, sizeof image, PE_FILE, NULL));
    struct symbols symbols = pe_symbols(&pe);
    assert_int_equal(symbols.count, 2);
    assert_string_equal(symbols.items[0].name, "eight_ch");
    assert_string_equal(symbols.items[1].name, "a_longer_name");
    assert_int_equal(symbols.items[1].address, IMAGE_CODE + 0x40);
    map_free(&(struct link_map){.symbols = symbols});
}

static uint8_t volume[0x1000];

static struct bytes in_volume(const void *context, uint64_t address)
{
    (void)context;
    return bytes_part(bytes_over(volume, sizeof volume), address, sizeof volume - address);
}

static void a_te_module_that_runs_in_place_is_found_and_named(void **state)
{
    enum {
        FILE_AT = 72,
        TE_AT = FILE_AT + 28,
        TE_SIZE = IMAGE_BYTES - TE_STRIPPED,
        NAME_AT = TE_AT + TE_SIZE
    };
    struct discovery found;
    struct ffs_file module;
    (void)state;
    make_named_pe();
    put(volume, 32, sizeof volume, 8);
    PUT_BYTES(volume, 40, "_FVH");
    put(volume, 48, FILE_AT, 2);
    volume[FILE_AT + 18] = FFS_PEIM;
    put(volume, FILE_AT + 20, NAME_AT + 12 - FILE_AT, 3);
    put(volume, TE_AT - 4, 0x12000004 + TE_SIZE, 4);
    memcpy(volume + TE_AT, convert_to_te(image), TE_SIZE);
    PUT_BYTES(volume, NAME_AT, "\x0C\0\0\x15T\0p\0m\0\0\0");

    const struct memory memory = {in_volume, NULL};
    assert_false(discover_pe(&memory, NAME_AT + 8, 4, sizeof volume, &found));
    assert_true(discover_pe(&memory, TE_AT + 0x100, 4, sizeof volume, &found));
    assert_int_equal(found.address, TE_AT);
    assert_true(pe_parse(&pe, image + TE_STRIPPED, TE_SIZE, PE_LOADED, NULL));
    assert_true(volume_find_file(bytes_over(volume, sizeof volume), &pe, &module));
    assert_string_equal(module.name, "Tpm");
    assert_int_equal(module.type, FFS_PEIM);

    put_call(image, IMAGE_CODE + 0x50, IMAGE_CODE); /* the same layout, but other code */
    assert_false(volume_find_file(bytes_over(volume, sizeof volume), &pe, &module));
}

static void a_map_folds_functions_and_must_be_whole(void **state)
{
    static const char text[] =
        " SataDxe\r\n\r\n Timestamp is 5f3a0c11 (Mon Aug 17 04:48:17 2020)\r\n\r\n"
        " Preferred load address is 0000000180000000\r\n\r\n"
        " 0001:00000000 00000a40H .text$mn                CODE\r\n\r\n"
        " 0000:00000000       __guard_flags  0000000000000000     <absolute>\r\n"
        " 0001:00000000       Entry          0000000180000280 f   C:\\b\\Sata.obj\r\n"
        " 0001:00000040       WaitB          00000001800002c0 f i BaseLib:Wait.obj\r\n"
        " 0001:00000040       WaitA          00000001800002c0 f   BaseLib:Wait.obj\r\n\r\n"
        " entry point at        0001:00000000\r\n\r\n Static symbols\r\n\r\n"
        " 0001:00000020       Helper         00000001800002a0 f   Sata.obj\r\n";
    struct link_map map;
    (void)state;
    assert_true(map_read(&map, (struct mapping){text, sizeof text - 1}, NULL));
    assert_string_equal(map.module, "SataDxe");
    assert_int_equal(map.timestamp, 0x5F3A0C11);
    assert_int_equal(map.symbols.count, 3);
    assert_string_equal(symbols_find(map.symbols, 0x29F)->name, "Entry");
    assert_string_equal(symbols_find(map.symbols, 0x2A0)->name, "Helper");
    assert_string_equal(symbols_find(map.symbols, 0x2D0)->name, "WaitA = WaitB");
    map_free(&map);
    for (size_t size = 0; size < (size_t)(strstr(text, "entry point") - text); size++) {
        assert_false(map_read(&map, (struct mapping){text, size}, NULL));
        map_free(&map);
    }
}

static void a_pdb_gives_its_guid_unless_its_directory_points_nowhere(void **state)
{
    enum {
        BLOCK = 512,
        MAP = BLOCK,
        DIRECTORY = 2 * BLOCK,
        INFO = 3 * BLOCK
    };
    static uint8_t file[4 * BLOCK] = "Microsoft C/C++ MSF 7.00\r\n\032DS";
    uint8_t guid[PE_GUID_BYTES];
    uint16_t machine;
    (void)state;
    put(file, 32, BLOCK, 4);
    put(file, 40, 4, 4);
    put(file, 52, MAP / BLOCK, 4);
    put(file, MAP, DIRECTORY / BLOCK, 4);
    memcpy(file + DIRECTORY, (uint32_t[]){4, 0, 28, 0, 64, INFO / BLOCK, INFO / BLOCK}, 28);
    put(file, INFO + 58, PE_MACHINE_I386, 2); /* the same block serves as the DBI stream */
    PUT_BYTES(file, INFO + 12, "0123456789abcdef");
    assert_true(pdb_identify((struct mapping){file, sizeof file}, guid, &machine, NULL));
    assert_memory_equal(guid, "0123456789abcdef", sizeof guid);
    assert_int_equal(machine, PE_MACHINE_I386);
    assert_refused(pdb_identify((struct mapping){file, sizeof file - 1}, guid, &machine, &error),
                   "the PDB is cut short or corrupt");
    put(file, DIRECTORY + 20, 4, 4);
    assert_refused(pdb_identify((struct mapping){file, sizeof file}, guid, &machine, &error),
                   "the PDB's directory is corrupt");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_te_image_is_its_pe_image),
        cmocka_unit_test(a_file_that_is_cut_or_broken_is_refused),
        cmocka_unit_test(coff_symbols_have_short_or_long_names),
        cmocka_unit_test(a_te_module_that_runs_in_place_is_found_and_named),
        cmocka_unit_test(a_map_folds_functions_and_must_be_whole),
        cmocka_unit_test(a_pdb_gives_its_guid_unless_its_directory_points_nowhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
