/* What a stick reads from users and from firmware: --uart, SPCR, DBG2 and the job file. */
#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"
#include "lib/base/random.h"
#include "lib/job/stick.h"
#include "lib/job/uart_setup.h"
#include "lib/util/words.h"
#include "tests/unit/support/images.h"

#define TEXT(literal) bytes_over(literal, sizeof(literal) - 1)

static void assert_setup(const struct uart_setup *setup, enum uart_bus bus, uint64_t address, uint32_t stride,
                         uint32_t width, uint16_t divisor, bool sets_speed)
{
    assert_int_equal(setup->bus, bus);
    assert_int_equal(setup->address, address);
    assert_int_equal(setup->stride, stride);
    assert_int_equal(setup->width, width);
    assert_int_equal(uart_setup_divisor(setup), divisor);
    assert_int_equal(setup->sets_speed, sets_speed);
}

static struct uart_setup parsed(const char *text)
{
    struct uart_setup setup;
    assert_int_equal(uart_setup_parse_option(&setup, text), STATUS_OK);
    return setup;
}

static void the_option_names_every_kind_of_place(void **state)
{
    (void)state;
    struct uart_setup setup = parsed("COM2");
    assert_setup(&setup, UART_PORT, 0x2F8, 1, 1, 1, false);
    setup = parsed("port:3f8,baud=9600");
    assert_setup(&setup, UART_PORT, 0x3F8, 1, 1, 12, true);
    setup = parsed("mmio:0xFEDC9000,stride=4,clock=48000000");
    assert_setup(&setup, UART_MMIO, 0xFEDC9000, 4, 4, 26, true);
    setup = parsed("mmio:4010000000,stride=8,width=1");
    assert_setup(&setup, UART_MMIO, 0x4010000000, 8, 1, 1, false);
    setup = parsed("pci:0001:af:1f.7,bar=2,offset=0x1000,clock=62500000");
    assert_setup(&setup, UART_PCI, 0x1000, 1, 1, 34, true);
    assert_int_equal(setup.pci_device, 0x1AFFF);
    assert_int_equal(setup.pci_bar, 2);
    assert_int_equal(parsed("pci:03:00.1").pci_device, 0x301);
    assert_int_equal(parsed("pci").pci_device, ANY_PCI_DEVICE);
    assert_int_equal(parsed("firmware").bus, UART_FIRMWARE);
}

static void the_option_refuses_what_cannot_be(void **state)
{
    static const char *const texts[] = {"",
                                        "com5",
                                        "com1,",
                                        "port:",
                                        "port:0",
                                        "port:fffc",
                                        "mmio:-1",
                                        "mmio:400000000000",
                                        "pci:0:20.0",
                                        "pci:100:0.0",
                                        "pci:0:0.8",
                                        "pci,bar=6",
                                        "com1,bar=0",
                                        "none,baud=9600",
                                        "com1,baud=0",
                                        "com1,baud=921600",
                                        "com1,baud=9600n8",
                                        "com1,stride=0",
                                        "mmio:1000,width=4",
                                        "mmio:1000,stride=4,width=2"};
    (void)state;
    for (size_t i = 0; i < LENGTH(texts); i++)
        if (uart_setup_parse_option(&(struct uart_setup){0}, texts[i]) != STATUS_BAD_INPUT)
            fail_msg("took '%s'", texts[i]);
}

static void spcr_gives_a_speed_only_with_its_clock(void **state)
{
    uint8_t table[88] = {[8] = 2, [36] = 0x12, [41] = 32, [43] = 3, [58] = 6};
    struct uart_setup setup;
    (void)state;
    put(table, 44, 0xFE032000, 8);
    put(table, 76, 48000000, 4);
    put(table, 80, 3000000, 4);
    assert_true(uart_setup_from_spcr(&setup, bytes_over(table, 80)));
    assert_setup(&setup, UART_MMIO, 0xFE032000, 4, 4, 2, false);
    table[8] = 3;
    assert_true(uart_setup_from_spcr(&setup, bytes_over(table, 80)));
    assert_setup(&setup, UART_MMIO, 0xFE032000, 4, 4, 52, true);
    table[8] = 4;
    assert_true(uart_setup_from_spcr(&setup, bytes_over(table, sizeof table)));
    assert_setup(&setup, UART_MMIO, 0xFE032000, 4, 4, 1, true);

    table[36] = 3; /* a PL011 */
    assert_false(uart_setup_from_spcr(&setup, bytes_over(table, sizeof table)));
    table[36] = 0;
    put(table, 44, 0, 8); /* redirection is off */
    assert_false(uart_setup_from_spcr(&setup, bytes_over(table, sizeof table)));
    assert_false(uart_setup_from_spcr(&setup, (struct bytes){0}));
}

/* Each table is in a block of just its size, so the sanitizer sees any read beyond it. */
static void damaged_tables_give_a_usable_port_or_none(void **state)
{
    static const uint8_t sound[78] = {
        [36] = 44, [40] = 1, [45] = 34, [57] = 0x80, [62] = 22, [66] = 1, [70] = 0xF8, [71] = 2};
    uint64_t random = 1;
    unsigned found = 0;
    struct uart_setup setup;
    (void)state;
    assert_true(uart_setup_from_dbg2(&setup, bytes_over(sound, sizeof sound)));
    assert_setup(&setup, UART_PORT, 0x2F8, 1, 1, 1, false);
    for (unsigned round = 0; round < 20000; round++) {
        size_t size = sizeof sound - random_below(&random, 2) * random_below(&random, sizeof sound);
        uint8_t *table = memcpy(malloc(size), sound, size);
        for (unsigned i = 0; i < 3; i++)
            table[random_below(&random, size)] = (uint8_t)random_below(&random, 256);
        if ((round % 2 ? uart_setup_from_spcr : uart_setup_from_dbg2)(&setup, bytes_over(table, size))) {
            found++;
            assert_true(setup.address && setup.stride >= setup.width && setup.baud);
            assert_true(setup.bus == UART_MMIO || setup.address + UART_REGISTERS <= 0x10000);
        }
        free(table);
    }
    assert_true(found > 1000);
}

static void add_unit(FILE *out, unsigned encoding, char c)
{
    const char units[][2] = {{c}, {c}, {c, 0}, {0, c}};
    fwrite(units[encoding], encoding < 2 ? 1 : 2, 1, out);
}

static void add_text(FILE *out, unsigned encoding, const char *text, const char *line_end)
{
    for (; *text; text++)
        for (const char *c = *text == '\n' ? line_end : (char[]){*text, '\0'}; *c; c++)
            add_unit(out, encoding, *c);
}

static void a_job_is_the_same_however_it_was_saved(void **state)
{
    static const char *const marks[] = {"", "\xEF\xBB\xBF", "\xFF\xFE", "\xFE\xFF"}, *const ends[] = {
                                                                                         "\n", "\r\n", "\r"};
    static const char *const fillers[] = {"", "\n", " \t\n\n", "# say \"why\n", "  #\n"};
    uint64_t random = 1;
    (void)state;
    for (unsigned round = 0; round < 2000; round++) {
        const unsigned encoding = (unsigned)random_below(&random, LENGTH(marks));
        const char *end = ends[random_below(&random, LENGTH(ends))];
        char word[8] = "", *quoted, *file, line[64], *words[MAX_WORDS + 1];
        size_t size;
        for (uint64_t length = random_below(&random, sizeof word); length--;)
            word[length] = "a\"\\ #\r\n"[random_below(&random, 7)];
        FILE *out = open_memstream(&quoted, &size);
        words_quote(out, word);
        fclose(out);

        out = open_memstream(&file, &size);
        fputs(marks[encoding], out);
        add_text(out, encoding, fillers[random_below(&random, LENGTH(fillers))], end);
        add_text(out, encoding, " stat ", end);
        add_text(out, encoding, quoted, "\n");
        add_text(out, encoding, round % 4 ? "\n" : "", end);
        add_text(out, encoding, round % 4 ? fillers[random_below(&random, LENGTH(fillers))] : "\x1A", end);
        fclose(out);
        assert_int_equal(stick_decode_job(line, sizeof line, bytes_over(file, size)), STATUS_OK);
        assert_int_equal(words_parse(line, words), STATUS_OK);
        assert_string_equal(words[1], word);
        assert_null(words[2]);
        free(quoted);
        free(file);
    }
}

static void a_job_that_is_in_doubt_is_refused(void **state)
{
    char line[12];
    (void)state;
    assert_int_equal(stick_decode_job(line, sizeof line, TEXT("stat demo\ninfo")), STATUS_BAD_INPUT);
    assert_int_equal(stick_decode_job(line, sizeof line, TEXT("i\0n\0f\0o\0")), STATUS_BAD_INPUT);
    assert_int_equal(stick_decode_job(line, sizeof line, TEXT("\xFF\xFE\xE9\0")), STATUS_BAD_INPUT);
    assert_int_equal(stick_decode_job(line, sizeof line, TEXT("stat demo 12")), STATUS_BAD_INPUT);
    assert_int_equal(stick_decode_job(line, sizeof line, TEXT("# info\n")), STATUS_OK);
    assert_string_equal(line, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_option_names_every_kind_of_place),
        cmocka_unit_test(the_option_refuses_what_cannot_be),
        cmocka_unit_test(spcr_gives_a_speed_only_with_its_clock),
        cmocka_unit_test(damaged_tables_give_a_usable_port_or_none),
        cmocka_unit_test(a_job_is_the_same_however_it_was_saved),
        cmocka_unit_test(a_job_that_is_in_doubt_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
