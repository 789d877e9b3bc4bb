/* An application that publishes an FPDT whose first time is in clock ticks by mistake, and reads as 69 s. */
#include "tests/uefi/planted.h"

#pragma pack(1)
static struct {
    char signature[4];
    UINT32 length;
    UINT16 type;
    UINT8 size, revision;
    UINT32 reserved;
    UINT64 times[5];
} boot_table = {"FBPT", sizeof boot_table, 2, 48, 2, 0, {69000000000, 500000000, 560000000, 0, 0}};

static struct {
    char signature[4];
    UINT32 length;
    UINT8 revision, rest_of_header[27];
    UINT16 type;
    UINT8 size, record_revision;
    UINT32 reserved;
    void *boot_table;
} fpdt = {"FPDT", sizeof fpdt, 1, {0}, 0, 16, 1, 0, NULL};
#pragma pack()

struct acpi_table_protocol {
    EFI_STATUS (*install)(struct acpi_table_protocol *self, void *table, UINTN size, UINTN *key);
};

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    static EFI_GUID guid = {0xFFE06BDD, 0x6107, 0x46A6, {0x7B, 0xB2, 0x5A, 0x9C, 0x7E, 0xC5, 0x27, 0x5C}};
    EFI_BOOT_SERVICES *services = system->BootServices;
    struct acpi_table_protocol *acpi;
    UINTN key;
    (void)image;
    services->AllocatePool(EfiReservedMemoryType, sizeof boot_table, &fpdt.boot_table);
    services->CopyMem(fpdt.boot_table, &boot_table, sizeof boot_table);
#ifdef WILD
    fpdt.boot_table = (void *)0x7FFF00000000;
#endif
    services->LocateProtocol(&guid, NULL, (void **)&acpi);
    return acpi->install(acpi, &fpdt, sizeof fpdt, &key);
}
