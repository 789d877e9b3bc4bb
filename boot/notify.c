/* UEFI 2.10, "Event, Timer, and Task Priority Services" and RegisterProtocolNotify(). */
#include "boot/notify.h"

#include "arch/x86/borrow.h"
#include "lib/alloc.h"

#define NS_A_TIMER_UNIT 100U

struct watcher {
    EFI_GUID guid;
    protocol_visitor *visit;
    void *registration;
};

static VECTOR(EFI_EVENT) events;

static void visit_handle(const struct watcher *watcher, EFI_HANDLE handle)
{
    meter_open();
    void *interface = uefi_protocol(handle, watcher->guid);
    if (interface)
        watcher->visit(handle, interface);
    meter_close();
}

/* The first notice may repeat the instances that were there before, so a visit must be harmless twice. */
static EFIAPI void on_protocol(EFI_EVENT event, void *context)
{
    const struct watcher *watcher = context;
    EFI_HANDLE handle;
    (void)event;
    for (UINTN size = sizeof handle; !EFI_ERROR(uefi_system->BootServices->LocateHandle(
             ByRegisterNotify, NULL, watcher->registration, &size, &handle));)
        visit_handle(watcher, handle);
}

static EFIAPI void on_signal(EFI_EVENT event, void *function)
{
    (void)event;
    ((void (*)(void))function)();
}

void notify_of_protocol(EFI_GUID guid, protocol_visitor *visit)
{
    EFI_BOOT_SERVICES *services = uefi_system->BootServices;
    struct watcher *watcher = allocate(1, sizeof *watcher);
    EFI_EVENT *event = vector_add(&events);
    EFI_HANDLE *handles;
    UINTN count;

    *watcher = (struct watcher){guid, visit, NULL};
    if (!EFI_ERROR(services->CreateEvent(EVT_NOTIFY_SIGNAL, TPL_CALLBACK, on_protocol, watcher, event)))
        services->RegisterProtocolNotify(&watcher->guid, *event, &watcher->registration);
    if (EFI_ERROR(services->LocateHandleBuffer(ByProtocol, &guid, NULL, &count, &handles)))
        return;
    for (UINTN i = 0; i < count; i++)
        visit_handle(watcher, handles[i]);
    services->FreePool(handles);
}

void notify_of_group(EFI_GUID group, void (*function)(void))
{
    uefi_system->BootServices->CreateEventEx(EVT_NOTIFY_SIGNAL, TPL_NOTIFY, on_signal, function, &group,
                                             vector_add(&events));
}

/* At the lowest level, so that the other drivers' handlers run first, and are sampled. */
void notify_of_exit(void (*function)(void))
{
    EFI_EVENT event;
    uefi_system->BootServices->CreateEvent(EVT_SIGNAL_EXIT_BOOT_SERVICES, TPL_CALLBACK, on_signal, function,
                                           &event);
}

void notify_after(uint64_t nanoseconds, void (*function)(void))
{
    EFI_EVENT *event = vector_add(&events);
    if (!EFI_ERROR(uefi_system->BootServices->CreateEvent(EVT_TIMER | EVT_NOTIFY_SIGNAL, TPL_NOTIFY,
                                                          on_signal, function, event)))
        uefi_system->BootServices->SetTimer(*event, TimerRelative, nanoseconds / NS_A_TIMER_UNIT);
}

void notify_no_more(void)
{
    while (events.count)
        uefi_system->BootServices->CloseEvent(events.items[--events.count]);
}
