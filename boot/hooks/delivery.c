/* A capture for a machine with no UART. UEFI 2.10, "ACPI Protocols"; ACPI 6.5, "System Description Table
 * Header". */
#include <stdlib.h>
#include <string.h>

#include "boot/firmware.h"
#include "boot/hooks/board.h"
#include "boot/uefi.h"
#include "lib/job/stick.h"

struct acpi_table_protocol {
    EFI_STATUS(EFIAPI *install)(struct acpi_table_protocol *self, void *table, UINTN size, UINTN *key);
};

struct table_header {
    char signature[4];
    uint32_t length;
    uint8_t revision, checksum; /* the firmware sets the checksum */
    char oem[6], oem_table[8];
    uint32_t oem_revision, creator, creator_revision;
};

static EFI_EVENT event;
static struct bytes pending;
static bool wants_disk;

/* Linux shows every table as a file, even when it is locked down. */
static bool publish(struct bytes log)
{
    static EFI_GUID guid = {0xFFE06BDD, 0x6107, 0x46A6, {0x7B, 0xB2, 0x5A, 0x9C, 0x7E, 0xC5, 0x27, 0x5C}};
    struct acpi_table_protocol *acpi;
    const size_t size = sizeof(struct table_header) + 1 + bytes_left(&log);
    struct table_header *table = malloc(size);
    if (!table)
        return false;
    *table = (struct table_header){BOOT_TABLE, (uint32_t)size, .revision = 1, .oem = "BAREPF",
                                   .oem_table = "CAPTURE "};
    memcpy(mempcpy(table + 1, "\n", 1), log.next, bytes_left(&log));
    const bool installed =
        !EFI_ERROR(uefi_system->BootServices->LocateProtocol(&guid, NULL, (void **)&acpi)) &&
        !EFI_ERROR(acpi->install(acpi, table, size, &(UINTN){0}));
    free(table);
    return installed;
}

static void say(const char *text)
{
    firmware_print(text, strlen(text));
}

static EFIAPI void deliver(EFI_EVENT signalled, void *unused)
{
    char message[160];
    struct text error = text_over(message, sizeof message);
    (void)signalled, (void)unused;
    text_add(&error, MESSAGE_PREFIX "this boot is not saved in " STICK_LOG ": ");
    if (wants_disk && !firmware_append_to_file(STICK_LOG, (const char *)pending.next, bytes_left(&pending),
                                               STICK_FULL, &error)) {
        text_add(&error, "\r\n");
        say(message);
    }
    if (!publish(pending))
        say(MESSAGE_PREFIX
            "the firmware takes no ACPI table, so the OS will not have this boot's capture\r\n");
}

/* File systems may be called only up to TPL_CALLBACK, and a boot can end in an event that has interrupted
 * one. */
void delivery_prepare(void)
{
    uefi_system->BootServices->CreateEvent(EVT_NOTIFY_SIGNAL, TPL_CALLBACK, deliver, NULL, &event);
}

void delivery_begin(struct bytes log, bool to_disk)
{
    pending = log;
    wants_disk = to_disk;
    if (event)
        uefi_system->BootServices->SignalEvent(event);
}
