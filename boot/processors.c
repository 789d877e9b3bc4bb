/*
 * PI 1.8 vol. 2, "MP Services Protocol". A firmware may keep its processors in a loop that watches memory,
 * and would wait for ever for one that we have reset. But it leaves a disabled one alone, and resets it when
 * it is enabled.
 */
#include "boot/firmware.h"
#include "boot/uefi.h"

#define PROCESSOR_AS_BSP_BIT  1U
#define PROCESSOR_ENABLED_BIT 2U
#define MAX_PROCESSORS        4096U

struct processor_information {
    UINT64 id;
    UINT32 flags, location[3], extended_location[6];
};

struct mp_services {
    EFI_STATUS(EFIAPI *get_number)(struct mp_services *self, UINTN *all, UINTN *enabled);
    EFI_STATUS(EFIAPI *get_information)
    (struct mp_services *self, UINTN number, struct processor_information *information);
    void *startup_all, *startup_this, *switch_bsp;
    EFI_STATUS(EFIAPI *enable)(struct mp_services *self, UINTN number, BOOLEAN enabled, UINT32 *health);
};

static struct mp_services *services;
static bool withdrawn[MAX_PROCESSORS];

/* All of them, as edk2 wakes any by a broadcast that reaches the disabled ones too. */
bool firmware_withdraw_processors(void)
{
    static EFI_GUID guid = {0x3FDDA605, 0xA76E, 0x4F46, {0xAD, 0x29, 0x12, 0xF4, 0x53, 0x1B, 0x3D, 0x08}};
    UINTN count, enabled;
    if (EFI_ERROR(uefi_system->BootServices->LocateProtocol(&guid, NULL, (void **)&services)))
        return true;
    if (EFI_ERROR(services->get_number(services, &count, &enabled)) || count > MAX_PROCESSORS)
        return false;
    for (UINTN number = 0; number < count; number++) {
        struct processor_information about;
        if (EFI_ERROR(services->get_information(services, number, &about)))
            return false;
        if ((about.flags & (PROCESSOR_AS_BSP_BIT | PROCESSOR_ENABLED_BIT)) != PROCESSOR_ENABLED_BIT)
            continue;
        if (EFI_ERROR(services->enable(services, number, FALSE, NULL)))
            return false;
        withdrawn[number] = true;
    }
    return true;
}

void firmware_restore_processors(void)
{
    for (UINTN number = 0; number < MAX_PROCESSORS; number++) {
        if (withdrawn[number])
            services->enable(services, number, TRUE, NULL);
        withdrawn[number] = false;
    }
}
