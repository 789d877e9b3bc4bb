/* The PI specification, vol. 2, EFI_MP_SERVICES_PROTOCOL. */
#include "arch/x86/tsc.h"
#include "boot/hooks/notify.h"
#include "boot/hooks/timeline.h"
#include "lib/base/bits.h"

#define RECENT_WORK 256U  /* a call may return before its processors have started */
#define MARGIN_US   2000U /* before a timeout, so that no NMI reaches a processor that has been reset */

typedef void EFIAPI procedure(void *argument);
struct mp_services;

/* The third argument is SingleThread for all processors, and the processor's number for one. */
typedef EFI_STATUS EFIAPI starter(struct mp_services *, procedure *, UINTN, EFI_EVENT, UINTN timeout_us,
                                  void *argument, void *result);

struct mp_services {
    void *count, *describe;
    starter *start_all, *start_one;
    void *switch_boot_processor, *enable;
    EFI_STATUS(EFIAPI *who_am_i)(struct mp_services *, UINTN *number);
};

static struct mp_services *services, original;

void other_work_run(const struct other_work *work)
{
    ((procedure *)work->procedure)(work->argument);
}

static EFIAPI void on_other_processor(void *context)
{
    const struct other_work work = *(const struct other_work *)context;
    UINTN number;
    if (timeline_running && !EFI_ERROR(original.who_am_i(services, &number)))
        timeline_owner->run_other(&work, (unsigned)number);
    else
        other_work_run(&work);
}

/* Puts our own procedure in the place of the caller's. */
static void wrap(procedure **function, void **argument, UINTN timeout_us)
{
    static struct other_work recent[RECENT_WORK];
    static size_t count;
    if (!timeline_running || !*function)
        return;
    EFI_TPL before = uefi_system->BootServices->RaiseTPL(TPL_HIGH_LEVEL);
    struct other_work *work = &recent[count++ % RECENT_WORK];
    timeline_owner->prepare_others();
    uefi_system->BootServices->RestoreTPL(before);
    *work =
        (struct other_work){(uintptr_t)*function, *argument,
                            timeout_us ? tsc_after(max_u64(timeout_us, MARGIN_US) - MARGIN_US) : UINT64_MAX};
    *function = on_other_processor;
    *argument = work;
}

static EFIAPI EFI_STATUS start_all(struct mp_services *self, procedure *function, UINTN in_turn,
                                   EFI_EVENT done, UINTN timeout_us, void *argument, void *failed)
{
    wrap(&function, &argument, timeout_us);
    return original.start_all(self, function, in_turn, done, timeout_us, argument, failed);
}

static EFIAPI EFI_STATUS start_one(struct mp_services *self, procedure *function, UINTN number,
                                   EFI_EVENT done, UINTN timeout_us, void *argument, void *finished)
{
    wrap(&function, &argument, timeout_us);
    return original.start_one(self, function, number, done, timeout_us, argument, finished);
}

static void on_services(EFI_HANDLE handle, void *interface)
{
    (void)handle;
    if (services)
        return;
    services = interface;
    original = *services;
    services->start_all = start_all;
    services->start_one = start_one;
}

void processors_watch(void)
{
    notify_of_protocol(
        (EFI_GUID){0x3FDDA605, 0xA76E, 0x4F46, {0xAD, 0x29, 0x12, 0xF4, 0x53, 0x1B, 0x3D, 0x08}},
        on_services);
}
