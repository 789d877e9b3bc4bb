/* UEFI 2.10, "Variable Services" and EFI_RT_PROPERTIES_TABLE. */
#include "boot/exit_mark.h"

#include "boot/uefi.h"

#define RT_SUPPORTED_SET_VARIABLE 0x40U

static EFI_STATUS write_mark(UINTN size)
{
    static EFI_GUID vendor = {0x7D1F6C52, 0x93AB, 0x4E07, {0xB5, 0x68, 0x2C, 0xE1, 0x40, 0x9A, 0xD7, 0x3F}};
    static CHAR16 name[] = L"BareperfDoctor";
    static UINT8 value = 1;
    return uefi_system->RuntimeServices->SetVariable(
        name, &vendor,
        EFI_VARIABLE_NON_VOLATILE | EFI_VARIABLE_BOOTSERVICE_ACCESS | EFI_VARIABLE_RUNTIME_ACCESS, size,
        &value);
}

void exit_mark_set(void)
{
    const struct {
        UINT16 version, length;
        UINT32 supported;
    } *properties =
        uefi_table((EFI_GUID){0xEB66918A, 0x7EEF, 0x402A, {0x84, 0x2E, 0x93, 0x1D, 0x21, 0xC3, 0x8A, 0xE9}});
    if (!properties || properties->supported & RT_SUPPORTED_SET_VARIABLE)
        write_mark(1);
}

bool exit_mark_remove(void)
{
    return write_mark(0) == EFI_SUCCESS;
}
