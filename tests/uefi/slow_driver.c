/* A driver whose Start spins for 2 s, once. */
#include "tests/uefi/planted.h"

static BOOLEAN started;

static EFI_STATUS EFIAPI supported(EFI_DRIVER_BINDING_PROTOCOL *self, EFI_HANDLE device,
                                   EFI_DEVICE_PATH *rest)
{
    (void)self, (void)device, (void)rest;
    return started ? EFI_UNSUPPORTED : EFI_SUCCESS;
}

static EFI_STATUS EFIAPI slow_start(EFI_DRIVER_BINDING_PROTOCOL *self, EFI_HANDLE device,
                                    EFI_DEVICE_PATH *rest)
{
    (void)self, (void)device, (void)rest;
    started = TRUE;
    spin_for(2000);
    return EFI_UNSUPPORTED;
}

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    static EFI_DRIVER_BINDING_PROTOCOL binding = {.Supported = supported, .Start = slow_start};
    binding.ImageHandle = binding.DriverBindingHandle = image;
    return system->BootServices->InstallProtocolInterface(&image, &(EFI_GUID)EFI_DRIVER_BINDING_PROTOCOL_GUID,
                                                          EFI_NATIVE_INTERFACE, &binding);
}
