/* Telling a sample's cause from its registers and its code. */
#include <string.h>

#include "lib/base/bits.h"
#include "lib/base/random.h"
#include "lib/object/device_path.h"
#include "lib/waits/devices.h"
#include "lib/waits/wait.h"
#include "tests/unit/support/unit.h"

#define BASE  0x10000U
#define CODE  0x40U
#define STACK 0x800U
#define TPM   0xFED40000U

static uint8_t memory[0x1000];

static struct bytes memory_at(void *context, uint64_t address)
{
    (void)context;
    return bytes_part(bytes_over(memory, sizeof memory), address - BASE, sizeof memory - (address - BASE));
}

static enum device_kind device_at(void *context, struct access *access)
{
    const struct device *device = devices_find(&(device_map){0}, *access);
    (void)context;
    return !device ? DEVICE_NONE : device->is_clock ? DEVICE_CLOCK : DEVICE_OTHER;
}

static struct world world = {.memory = memory_at, .device = device_at, .word_size = 8};

static struct machine_state load(const char *code, size_t size, size_t offset)
{
    memset(memory, 0x90, sizeof memory);
    memcpy(memory + CODE, code, size);
    /* RBX points at the TPM, and RCX is a count. */
    return (struct machine_state){.general = {[1] = 5000, [3] = TPM, [4] = BASE + STACK},
                                  .ip = BASE + CODE + offset};
}

#define WAIT_AT(offset, code)                                                                                \
    ({                                                                                                       \
        const struct machine_state at = load(code, sizeof(code) - 1, offset);                                \
        wait_find(&world, &at, false, true);                                                                 \
    })

static void assert_wait(struct wait wait, enum cause_kind kind, uint64_t address)
{
    assert_int_equal(wait.kind, kind);
    assert_int_equal(wait.access.address, address);
}

static void each_kind_of_loop_has_its_cause(void **state)
{
    (void)state;
    /* rdtsc; cmp eax, esi; jb back */
    assert_wait(WAIT_AT(0, "\x0F\x31\x39\xF0\x72\xFA\xCC"), CAUSE_DELAY, 0);
    /* in al, 0x64; test al, 1; jz back */
    assert_wait(WAIT_AT(0, "\xE4\x64\xA8\x01\x74\xFA\xCC"), CAUSE_DEVICE, 0x64);
    /* rdtsc; mov dl, [rbx]; cmp eax, esi; jb back */
    assert_wait(WAIT_AT(0, "\x0F\x31\x8A\x13\x39\xF0\x72\xF8\xCC"), CAUSE_DEVICE, TPM);
    /* 1: dec ecx; jnz 1b; rdtsc; cmp eax, esi; jb 1b */
    assert_wait(WAIT_AT(0, "\xFF\xC9\x75\xFC\x0F\x31\x39\xF0\x72\xF6\xCC"), CAUSE_WORK, 0);
    assert_wait(WAIT_AT(1, "\xF4\xEB\xFD"), CAUSE_IDLE, 0);
    /* mov eax, [rbp - 12] ends in the byte of HLT, and mov rdi, rbp in that of OUT. */
    assert_wait(WAIT_AT(3, "\x8B\x45\xF4\xCC"), CAUSE_WORK, 0);
    assert_wait(WAIT_AT(3, "\x48\x89\xEF\xCC"), CAUSE_WORK, 0);
}

static void a_delay_names_only_a_device_that_is_read_between_delays(void **state)
{
    (void)state;
    /* 1: rdtsc; cmp eax, esi; jb 1b; 2: test byte [rbx], 1; jz 1b or 2b */
    assert_wait(WAIT_AT(0, "\x0F\x31\x39\xF0\x72\xFA\xF6\x03\x01\x74\xF5\xCC"), CAUSE_DELAY, TPM);
    assert_wait(WAIT_AT(0, "\x0F\x31\x39\xF0\x72\xFA\xF6\x03\x01\x74\xFB\xCC"), CAUSE_DELAY, 0);
}

/* The compiler's own comparisons are the judge. */
static void comparisons_branch_as_the_processor_does(void **state)
{
    uint64_t random = 1;
    (void)state;
    for (unsigned round = 0; round < 20000; round++) {
        const unsigned condition = 2 + (unsigned)random_below(&random, 14);
        const uint32_t a =
            (uint32_t)(random_below(&random, 5) << 30) + (uint32_t)random_below(&random, 3) - 1;
        const uint32_t b =
            (uint32_t)(random_below(&random, 5) << 30) + (uint32_t)random_below(&random, 3) - 1;
        const bool holds[] = {false,
                              a < b,
                              a == b,
                              a <= b,
                              (a - b) >> 31,
                              false,
                              (int32_t)a < (int32_t)b,
                              (int32_t)a <= (int32_t)b};
        if (condition / 2 == 5)
            continue;
        /* cmp eax, edx; setcc al */
        struct machine_state at =
            load((const char[]){0x39, (char)0xD0, 0x0F, (char)(0x90 + condition), (char)0xC0}, 5, 0);
        at.general[0] = a;
        at.general[2] = b;
        struct emulator emulator = emulator_start(&world, &at);
        emulator_step(&emulator);
        emulator_step(&emulator);
        assert_int_equal(emulator.state.general[0] & 0xFF, holds[condition / 2] ^ (condition & 1));
    }
}

static void any_bytes_get_a_verdict_and_stay_unchanged(void **state)
{
    static uint8_t before[sizeof memory];
    uint64_t random = 2;
    (void)state;
    for (unsigned round = 0; round < 3000; round++) {
        struct machine_state at = load("", 0, 0);
        for (size_t i = 0; i < 256; i++)
            memory[i] = (uint8_t)random_below(&random, 256);
        for (unsigned i = 0; i < GENERAL_REGISTERS; i++)
            at.general[i] = random_below(&random, 4) ? BASE + random_below(&random, sizeof memory) : random;
        memcpy(before, memory, sizeof memory);
        world.word_size = round % 2 ? 4 : 8;
        assert_in_range(wait_find(&world, &at, round % 3 == 0, true).kind, CAUSE_WORK, CAUSE_IDLE);
        assert_memory_equal(before, memory, sizeof memory);
    }
}

static void device_paths_read_as_in_the_shell(void **state)
{
    static const char path[] = "\x02\x01\x0C\x00\xD0\x41\x03\x0A\0\0\0\0"
                               "\x01\x01\x06\x00\x00\x14"
                               "\x03\x05\x06\x00\x0B\x00"
                               "\x7F\xFF\x04\x00";
    char text[64];
    (void)state;
    device_path_format(bytes_over(path, sizeof path - 1), text, sizeof text);
    assert_string_equal(text, "PciRoot(0x0)/Pci(0x14,0x0)/USB(0xB,0x0)");
    device_path_format(bytes_over(path, 20), text, sizeof text);
    assert_string_equal(text, "PciRoot(0x0)/Pci(0x14,0x0)/...");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_of_loop_has_its_cause),
        cmocka_unit_test(a_delay_names_only_a_device_that_is_read_between_delays),
        cmocka_unit_test(comparisons_branch_as_the_processor_does),
        cmocka_unit_test(any_bytes_get_a_verdict_and_stay_unchanged),
        cmocka_unit_test(device_paths_read_as_in_the_shell),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
