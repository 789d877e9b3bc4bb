/* The driver against a made-up 16550 in memory, which no x86 machine of QEMU's has. */
#include <string.h>

#include "arch/x86/acpi.h"
#include "arch/x86/tsc.h"
#include "arch/x86/uart.h"
#include "tests/unit/fake/arch/x86/io.h"
#include "tests/unit/support/unit.h"

#define BASE UINT64_C(0x4010002000)

static struct device {
    unsigned stride, width;
    uint8_t line_control, line_status, divisor[2];
    char sent[64];
} device;

static unsigned register_at(uintptr_t address, unsigned width)
{
    assert_int_equal(width, device.width);
    assert_int_equal((address - BASE) % device.stride, 0);
    assert_in_range((address - BASE) / device.stride, 0, 7);
    return (unsigned)(address - BASE) / device.stride;
}

static uint8_t get(unsigned index)
{
    return index == 5 ? device.line_status : index == 3 ? device.line_control : index == 0 ? 'k' : 0;
}

static void set(unsigned index, uint32_t value)
{
    if (index < 2 && device.line_control & 0x80)
        device.divisor[index] = (uint8_t)value;
    else if (index == 0)
        device.sent[strlen(device.sent)] = (char)value;
    else if (index == 3)
        device.line_control = (uint8_t)value;
}

uint8_t mmio_read8(uintptr_t address)
{
    return get(register_at(address, 1));
}
uint32_t mmio_read(uintptr_t address)
{
    return 0xFFFFFF00 | get(register_at(address, 4));
}
void mmio_write8(uintptr_t address, uint8_t value)
{
    set(register_at(address, 1), value);
}
void mmio_write(uintptr_t address, uint32_t value)
{
    set(register_at(address, 4), value);
}

uint8_t port_read8(uint16_t port)
{
    fail_msg("read port %#x", port);
    return 0;
}

void port_write8(uint16_t port, uint8_t value)
{
    fail_msg("wrote %#x to port %#x", value, port);
}

uint64_t tsc_after(uint64_t microseconds)
{
    return microseconds;
}
bool tsc_passed(uint64_t deadline)
{
    return deadline;
}

static bool opens(const char *option, struct device found)
{
    struct uart_setup setup;
    device = found;
    assert_int_equal(uart_setup_parse_option(&setup, option), STATUS_OK);
    bool answers = uart_choose(&setup);
    uart_open();
    uart_write("hello", 5);
    return answers;
}

static void it_takes_any_stride_width_and_clock(void **state)
{
    uint8_t byte;
    (void)state;
    assert_true(
        opens("mmio:4010002000,stride=4,clock=48000000,baud=9600", (struct device){4, 4, 3, 0x61, {0}, ""}));
    assert_int_equal(device.divisor[1] << 8 | device.divisor[0], 313);
    assert_int_equal(device.line_control, 3);
    assert_string_equal(device.sent, "hello");
    assert_true(uart_read(&byte) && byte == 'k');
    assert_int_equal(uart_isa_irq(), NO_ISA_IRQ);

    assert_true(opens("mmio:4010002000,stride=16,width=1", (struct device){16, 1, 0, 0x60, {0}, ""}));
    assert_int_equal(device.divisor[0], 1);
    assert_string_equal(device.sent, "hello");
}

static void the_firmwares_speed_stays(void **state)
{
    (void)state;
    assert_true(opens("mmio:4010002000", (struct device){1, 1, 3, 0x60, {26}, ""}));
    assert_int_equal(device.divisor[0], 26);
}

static void what_is_no_uart_is_not_written_to(void **state)
{
    (void)state;
    for (unsigned status = 0; status <= 0xFF; status += 0xFF) {
        assert_false(opens("mmio:4010002000", (struct device){1, 1, 0, (uint8_t)status, {0}, ""}));
        assert_int_equal(device.line_control, 0);
        assert_string_equal(device.sent, "");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_takes_any_stride_width_and_clock),
                                       cmocka_unit_test(the_firmwares_speed_stays),
                                       cmocka_unit_test(what_is_no_uart_is_not_written_to)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
