/* Prints "Start GUID_HEAD MICROSECONDS", in hexadecimal, for each Start in the firmware's own FPDT. */
#include "tests/uefi/planted.h"

#define TIMER_WRAP_NS 4686968874ULL

static EFI_SYSTEM_TABLE *system;

static UINT64 field(const UINT8 *bytes, UINTN offset, UINTN size)
{
    UINT64 value = 0;
    while (size--)
        value = value << 8 | bytes[offset + size];
    return value;
}

static void print(UINT64 number)
{
    CHAR16 text[] = L" 00000000";
    for (UINTN i = 8; i; i--, number >>= 4)
        text[i] = L"0123456789ABCDEF"[number & 15];
    system->ConOut->OutputString(system->ConOut, text);
}

static const UINT8 *find_boot_table(void)
{
    for (UINTN i = 0; i < system->NumberOfTableEntries; i++) {
        if (system->ConfigurationTable[i].VendorGuid.Data1 != 0x8868E871) /* ACPI 2.0 */
            continue;
        const UINT8 *xsdt = (const UINT8 *)field(system->ConfigurationTable[i].VendorTable, 24, 8);
        for (UINTN at = 36; at < field(xsdt, 4, 4); at += 8)
            if (field((const UINT8 *)field(xsdt, at, 8), 0, 4) == 0x54445046) /* FPDT */
                return (const UINT8 *)field((const UINT8 *)field(xsdt, at, 8), 44, 8);
    }
    return NULL;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *table)
{
    UINT64 began[16];
    UINTN depth = 0;
    (void)image;
    system = table;
    const UINT8 *records = find_boot_table();
    for (UINTN at = 8; records && at < field(records, 4, 4); at += records[at + 2]) {
        const UINT64 id = field(records, at, 2) >= 0x1010 ? field(records, at + 4, 2) : 0,
                     ns = field(records, at + 10, 8);
        if (id == 5 && depth < 16)
            began[depth++] = ns;
        if (id != 6 || !depth)
            continue;
        system->ConOut->OutputString(system->ConOut, (CHAR16 *)L"Start");
        print(field(records, at + 18, 4));
        print((ns + TIMER_WRAP_NS - began[--depth]) % TIMER_WRAP_NS / 1000);
        system->ConOut->OutputString(system->ConOut, (CHAR16 *)L"\r\n");
    }
    return records ? EFI_SUCCESS : EFI_NOT_FOUND;
}
