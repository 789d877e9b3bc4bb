/*
 * Starts bareperf.efi as GRUB does, by a device path whose file name is split over two nodes. The load
 * options are the binary data that one firmware passes on a USB boot.
 */
#include <efi.h>

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system);

EFI_STATUS efi_main(EFI_HANDLE image, EFI_SYSTEM_TABLE *system)
{
    static const struct {
        EFI_DEVICE_PATH folder_node;
        CHAR16 folder[10];
        EFI_DEVICE_PATH file_node;
        CHAR16 file[13];
        EFI_DEVICE_PATH end;
    } rest = {{MEDIA_DEVICE_PATH, MEDIA_FILEPATH_DP, {24}},
              L"\\EFI\\BOOT",
              {MEDIA_DEVICE_PATH, MEDIA_FILEPATH_DP, {30}},
              L"bareperf.efi",
              {END_DEVICE_PATH_TYPE, END_ENTIRE_DEVICE_PATH_SUBTYPE, {4}}};
    static UINT8 path[512], options[] = {0x46, 0x4A, 0x00};
    EFI_BOOT_SERVICES *services = system->BootServices;
    EFI_LOADED_IMAGE *loaded;
    EFI_DEVICE_PATH *device, *end;
    EFI_HANDLE child;

    services->HandleProtocol(image, &(EFI_GUID)LOADED_IMAGE_PROTOCOL, (void **)&loaded);
    services->HandleProtocol(loaded->DeviceHandle, &(EFI_GUID)DEVICE_PATH_PROTOCOL, (void **)&device);
    for (end = device; !IsDevicePathEnd(end);)
        end = NextDevicePathNode(end);
    UINTN size = (UINTN)end - (UINTN)device;
    services->CopyMem(path, device, size);
    services->CopyMem(path + size, (void *)&rest, sizeof rest);

    services->LoadImage(FALSE, image, (void *)path, NULL, 0, &child);
    services->HandleProtocol(child, &(EFI_GUID)LOADED_IMAGE_PROTOCOL, (void **)&loaded);
    loaded->LoadOptions = options;
    loaded->LoadOptionsSize = sizeof options;
    return services->StartImage(child, NULL, NULL);
}
