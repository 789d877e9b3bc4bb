/* `boot` in the UEFI shell, where the boot to profile can only be the next one. */
#include "app/commands/commands.h"
#include "arch/x86/tsc.h"
#include "boot/next_boot.h"
#include "lib/util/words.h"
#include "runtime/machine.h"
#include "runtime/serial_port.h"

#define HEAP_BYTES 0x8000U

static enum status cancel(void)
{
    int removed = next_boot_cancel();
    if (removed < 0)
        return fail(STATUS_FAILED, "the firmware refused to remove the entry");
    puts(removed ? "The next boot will not be profiled." : "No boot was set to be profiled.");
    return STATUS_OK;
}

static enum status install(const struct settings *settings)
{
    static char job[1024];
    FILE *out = fmemopen(job, sizeof job - 1, "w");
    struct settings armed = *settings;
    tsc_calibrate(firmware_stall);
    armed.boot.tsc_epoch = next_boot_tsc_epoch();
    settings_forward(&armed, out);
    if (settings->operands[0])
        words_quote(out, settings->operands[0]);
    if (fclose(out) != 0)
        return fail(STATUS_BAD_INPUT, "the options are too long for a Driver#### entry");

    remark("an extra driver changes the TPM's measurements, so a disk key that is sealed to them will not\n"
           "unlock on that boot. Have the recovery key at hand, or undo this with `boot --cancel`");
    enum status status = next_boot_install(job);
    if (status == STATUS_OK)
        printf("The next boot, and only that, will be profiled. Its capture goes to the UART at %s.\n",
               serial_port_name(&machine.uart));
    return status;
}

enum status command_boot(const struct settings *settings)
{
    if (settings->boot.next_boot == settings->boot.cancel)
        return fail(STATUS_BAD_INPUT, "this boot is under way: give either --next-boot or --cancel");
    if (settings->boot.cancel)
        return cancel();
    if (machine.uart.bus < UART_PORT)
        return fail(STATUS_FAILED,
                    "a boot's capture needs a UART, as the firmware is gone by then; name one with --uart");

    /* The firmware keeps the machine, so we have no heap. stdio gets a small one on the stack, until we
     * return. */
    char heap[HEAP_BYTES];
    machine.memory = (struct arena){(uintptr_t)heap, (uintptr_t)heap + sizeof heap};
    enum status status = install(settings);
    machine.memory = (struct arena){0};
    return status;
}
