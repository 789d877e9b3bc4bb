/*
 * The driver may be the first in DXE. But the CPU's driver then replaces the GDT, the IDT and the TSS, which
 * no NMI may interrupt, and until the timer's driver has run we cannot tell which timer is free. PI 1.8 vol.
 * 2, "DXE Architectural Protocols".
 */
#include <string.h>

#include "arch/x86/pei/recorder.h"
#include "boot/firmware.h"
#include "boot/hooks/board.h"
#include "boot/uefi.h"

#define MODRM_REG       0x38U
#define REG_LGDT        0x10U
#define MODRM_NO_MEMORY 0xC0U

static EFI_GUID loaded_image = LOADED_IMAGE_PROTOCOL;
static EFI_GUID cpu_protocol = {0x26BACCB1, 0x6F42, 0x11D4, {0xBC, 0xE7, 0x00, 0x80, 0xC7, 0x3C, 0x88, 0x81}};
static EFI_GUID metronome_protocol = {
    0x26BACCB2, 0x6F42, 0x11D4, {0xBC, 0xE7, 0x00, 0x80, 0xC7, 0x3C, 0x88, 0x81}};
static EFI_GUID timer_protocol = {
    0x26BACCB3, 0x6F42, 0x11D4, {0xBC, 0xE7, 0x00, 0x80, 0xC7, 0x3C, 0x88, 0x81}};

static int (*pending_start)(void);
static void *registration;
static struct pei_record *recording; /* NULL unless the recorder is ours to stop */
static bool is_paused;

static bool is_installed(EFI_GUID guid)
{
    return !EFI_ERROR(uefi_system->BootServices->LocateProtocol(&guid, NULL, &(void *){NULL}));
}

static bool has_architectural_protocols(void)
{
    return is_installed(cpu_protocol) && is_installed(metronome_protocol) && is_installed(timer_protocol);
}

/* It errs only towards yes, as it looks at every byte. */
static bool may_load_a_gdt(const EFI_LOADED_IMAGE *image)
{
    struct pe pe;
    if (!image || !pe_parse(&pe, image->ImageBase, image->ImageSize, PE_LOADED, NULL))
        return true;
    const struct bytes code = pe_at(&pe, pe.code);
    for (const uint8_t *at = code.next;
         at && (at = memchr(at, 0x0F, (size_t)(code.end - at))) && at + 2 < code.end; at++)
        if (at[1] == 0x01 && (at[2] & MODRM_REG) == REG_LGDT && at[2] < MODRM_NO_MEMORY)
            return true;
    return false;
}

/* The gate is then the firmware's to fill again. */
static void pause_recorder(void)
{
    const struct named_hob *list = uefi_find_hob(HOB_GUID, (EFI_GUID)VECTOR_HANDOFF_GUID, NULL);
    if (!is_paused)
        early_nmi_close(recording);
    is_paused = true;
    if (list)
        ((uint32_t *)(&list->name + 1))[1] = VECTOR_LAST_ENTRY;
}

static void resume_recorder(void)
{
    if (!is_paused || !early_nmi_open(recording))
        return;
    is_paused = false;
    recorder_run(recording, false);
}

/* The firmware's timer may be the PIT, which the recorder has been setting too. */
static void end_recorder(void)
{
    if (!recording)
        return;
    pause_recorder();
    recording->ended_time = recorder_time(recording);
    recording = NULL;
    firmware_suspend();
    firmware_resume();
}

/* NULL if none has come since the last call. */
static const EFI_LOADED_IMAGE *latest_image(void)
{
    EFI_HANDLE handle, latest = NULL;
    for (UINTN size = sizeof handle; !EFI_ERROR(
             uefi_system->BootServices->LocateHandle(ByRegisterNotify, NULL, registration, &size, &handle));)
        latest = handle;
    return latest ? uefi_protocol(latest, loaded_image) : NULL;
}

static EFIAPI void on_image(EFI_EVENT event, void *unused)
{
    (void)unused;
    if (has_architectural_protocols()) {
        uefi_system->BootServices->CloseEvent(event);
        end_recorder();
        pending_start();
    } else if (recording && !is_installed(cpu_protocol)) {
        may_load_a_gdt(latest_image()) ? pause_recorder() : resume_recorder();
    }
}

/* Its driver has loaded the tables by now. */
static EFIAPI void on_cpu_protocol(EFI_EVENT event, void *unused)
{
    (void)unused;
    uefi_system->BootServices->CloseEvent(event);
    if (recording)
        resume_recorder();
}

static bool notify(EFI_GUID *guid, EFI_EVENT_NOTIFY function, void **key)
{
    EFI_EVENT event;
    return !EFI_ERROR(uefi_system->BootServices->CreateEvent(EVT_NOTIFY_SIGNAL, TPL_CALLBACK, function, NULL,
                                                             &event)) &&
           !EFI_ERROR(uefi_system->BootServices->RegisterProtocolNotify(guid, event, key));
}

bool early_start_is_over(int (*start)(void))
{
    /* A firmware that is not PI's has no such protocols, but has its console from the start. */
    if (firmware_has_console() || has_architectural_protocols())
        return true;
    recording = pei_record_find();
    recording = recording && !recording->ended_time ? recording : NULL;
    pending_start = start;
    if (!notify(&loaded_image, on_image, &registration) ||
        !notify(&cpu_protocol, on_cpu_protocol, &(void *){NULL}))
        end_recorder();
    return false;
}
