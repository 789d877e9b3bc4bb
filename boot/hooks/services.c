/* Timing the firmware's services, by replacing the pointers through which they are called. */
#include <stdio.h>
#include <string.h>

#include "arch/x86/core/access.h"
#include "arch/x86/hooks/thunks.h"
#include "arch/x86/meter.h"
#include "arch/x86/tsc.h"
#include "boot/hooks/notify.h"
#include "boot/hooks/timeline.h"
#include "lib/base/scale.h"

#define OPEN_FILES           32U
#define WATCHDOG_US_A_SECOND 980000U /* it counts whole ticks, so may be early */

/*
 * A function in UEFI's convention that calls one in ours must save ten vector registers. Most hooked calls
 * are short calls of Supported, so all that those do not need is out of line, and in UEFI's convention too.
 */
#define OUT_OF_LINE __attribute__((noinline)) EFIAPI
#define INLINE      inline __attribute__((always_inline))

typedef uint64_t EFIAPI service(uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t);

/* One for each function, however many instances of a protocol point at it. */
static struct hook {
    service *original;
    unsigned kind;
    struct open_span *total;
} hooks[THUNK_COUNT];
static size_t hook_count;

static struct {
    uint64_t handle;
    char name[LABEL_BYTES];
} open_files[OPEN_FILES];
static size_t files_opened;

static uint64_t watchdog_due; /* a TSC reading, a little early */
UINTN hooks_watchdog_seconds;
struct stack_floor resident_floor = {UINTPTR_MAX, UINTPTR_MAX};

static size_t thunk_number(const void *slot)
{
    return (*(const uintptr_t *)slot - (uintptr_t)thunks) / THUNK_BYTES;
}

void hooks_add(void *slot, unsigned kind)
{
    service *original = *(service **)slot;
    if (!original || thunk_number(slot) < THUNK_COUNT)
        return;
    EFI_TPL before = uefi_system->BootServices->RaiseTPL(TPL_HIGH_LEVEL);
    size_t number = 0;
    while (number < hook_count && (hooks[number].original != original || hooks[number].kind != kind))
        number++;
    if (number == hook_count && number < THUNK_COUNT)
        hooks[hook_count++] = (struct hook){
            original, kind,
            kind < SPAN_KINDS ? timeline_total((enum span_kind)kind, (uintptr_t)original) : NULL};
    if (number < THUNK_COUNT)
        *(const char **)slot = thunks + THUNK_BYTES * number;
    uefi_system->BootServices->RestoreTPL(before);
}

static void on_file(EFI_FILE *file, const CHAR16 *path)
{
    size_t index = files_opened++ % OPEN_FILES, length = 0;
    while (path[length])
        length++;
    open_files[index].handle = (uintptr_t)file;
    uefi_narrow(open_files[index].name, LABEL_BYTES, path + length - min_u64(length, LABEL_BYTES - 1),
                length);
    hooks_add(&file->Open, HOOK_OPEN_FILE);
    hooks_add(&file->Read, SPAN_FILE_READ);
}

static const char *file_name(uint64_t handle)
{
    for (size_t age = 1; age <= min_u64(files_opened, OPEN_FILES); age++)
        if (open_files[(files_opened - age) % OPEN_FILES].handle == handle)
            return open_files[(files_opened - age) % OPEN_FILES].name;
    return "";
}

static void label(struct open_span *entry, const char *text)
{
    if (entry)
        strlcpy(entry->label, text, sizeof entry->label);
}

/* No service that we hook has more than six arguments. */
static INLINE uint64_t call(const struct hook *hook, const uint64_t *arguments)
{
    meter_close();
    uint64_t status =
        hook->original(arguments[0], arguments[1], arguments[2], arguments[3], arguments[4], arguments[5]);
    meter_open();
    return status;
}

/* `entry` is NULL if the call was too short to keep. */
static uint64_t describe(unsigned kind, const uint64_t *arguments, struct open_span *entry)
{
    const struct boot_image *image;
    switch (kind) {
    case SPAN_LOAD_IMAGE:
        image = images_of_handle(*(EFI_HANDLE *)arguments[5]);
        label(entry, image ? image->name : "");
        return image ? image->size : 0;
    case SPAN_STALL:
        return arguments[0];
    case SPAN_FILE_READ:
        label(entry, file_name(arguments[0]));
        images_see_file(file_name(arguments[0]), (const void *)arguments[2], *(const UINTN *)arguments[1]);
        return *(const UINTN *)arguments[1];
    case SPAN_BLOCK_READ:
        return arguments[3];
    default:
        return 0;
    }
}

static OUT_OF_LINE void read_counts(struct open_call *open)
{
    timeline_owner->read_counts(open->counts);
}

/* Asked now, as at a hang we cannot. */
static OUT_OF_LINE void begin_start(struct open_call *open, const uint64_t *arguments)
{
    meter_close();
    open->path = open->kind == SPAN_START
                     ? uefi_protocol((EFI_HANDLE)arguments[1], (EFI_GUID)DEVICE_PATH_PROTOCOL)
                     : NULL;
    meter_open();
    open->smis = timeline_owner->count_smis();
}

/* Returns its amount. */
static OUT_OF_LINE uint64_t end_call(const struct open_call *open, bool keep, uint64_t status,
                                     const uint64_t *arguments)
{
    struct open_span *entry = keep ? timeline_keep_call(open) : NULL;
    const uint64_t amount = EFI_ERROR(status) ? 0 : describe(open->kind, arguments, entry);
    if (entry && amount)
        entry->span.amount = amount;
    if (open->kind == SPAN_LOAD_IMAGE && (status == EFI_SECURITY_VIOLATION || status == EFI_ACCESS_DENIED))
        timeline_see_refusal((const EFI_DEVICE_PATH *)arguments[2]);
    return amount;
}

static INLINE uint64_t call_timed(const struct hook *hook, const uint64_t *arguments, const char *name)
{
    const size_t depth = timeline_call_count;
    if (depth == MAX_OPEN_CALLS)
        return call(hook, arguments);
    timeline_call_count = depth + 1;
    __atomic_signal_fence(__ATOMIC_SEQ_CST); /* an event handler's hooks now take the entry after ours */
    struct open_call *open = &timeline_calls[depth];
    open->kind = (enum span_kind)hook->kind;
    open->caller = arguments[-1]; /* the return address: see thunks.S */
    open->subject = (uintptr_t)hook->original;
    open->label = name;
    if (timeline_owner->count_count)
        read_counts(open);
    if (hook->kind == SPAN_START || hook->kind == SPAN_START_IMAGE)
        begin_start(open, arguments);
    open->began = tsc_read();

    const uintptr_t outer_floor = stack_floor_lower(&resident_floor, (uintptr_t)(arguments - 1));
    const uint64_t status = call(hook, arguments);
    stack_floor_raise(&resident_floor, outer_floor);
    if (!timeline_running)
        return status;

    const uint64_t ticks = tsc_read() - open->began;
    const bool keep = ticks >= timeline_shortest_ticks;
    const uint64_t amount =
        keep || hook->kind != SPAN_SUPPORTED ? end_call(open, keep, status, arguments) : 0;
    timeline_call_count = depth;
    if (hook->total) {
        hook->total->span.calls++;
        hook->total->span.amount += amount;
        hook->total->ticks += ticks;
    }
    return status;
}

static uint64_t unload(const struct hook *hook, const uint64_t *arguments)
{
    struct boot_image *image = images_of_handle((void *)arguments[0]);
    const uint64_t status = call(hook, arguments);
    if (timeline_running)
        images_check_unloaded((void *)arguments[0], image);
    return status;
}

static void end_with_loader(uint64_t status)
{
    char failure[64];
    snprintf(failure, sizeof failure, "the loader returned the error %#lx", status);
    meter_close();
    timeline_end_early(&(struct ending){
        .mark = "loader returned", .failure = EFI_ERROR(status) && timeline_owner->is_boot ? failure : NULL});
    meter_open();
}

/* On a removable disk it has another name, but its debug file's is the same. */
static bool is_windows_loader(const struct boot_image *image)
{
    return image_is_named(image, "bootmgfw.efi") || strcasecmp(pe_identify(&image->pe).name, "bootmgfw") == 0;
}

static uint64_t start_image(const struct hook *hook, const uint64_t *arguments)
{
    static unsigned applications; /* that have started and not returned */
    struct boot_image *image = images_of_handle((void *)arguments[0]);
    const bool is_loader =
        image && timeline_owner->loader_name && image_is_named(image, timeline_owner->loader_name);
    /* The stick that armed this boot only passes on to the next boot option. */
    const bool is_application = image && image->pe.subsystem == PE_APPLICATION && timeline_owner->is_boot &&
                                (is_loader || !image_is_named(image, APP_IMAGE));
    if (is_application && !applications++)
        timeline_reach(MARK_LOADER);
    struct running_image running = {.handle = (void *)arguments[0], .image = image};
    images_follow(&running);
    /* It switches descriptor tables by itself, and an NMI would then reset the machine. */
    if (is_application && is_windows_loader(image))
        timeline_end_early(&(struct ending){.mark = "Windows' loader starts"});
    if (is_loader && timeline_running)
        timeline_owner->loader_starts();
    const uint64_t status =
        timeline_running ? call_timed(hook, arguments, image ? image->name : NULL) : call(hook, arguments);
    images_stop_following(&running);
    if (timeline_running)
        images_check_unloaded((void *)arguments[0], image);
    if (is_loader)
        end_with_loader(status);
    if (is_application && !--applications && timeline_running)
        timeline_mark(MARK_BDS);
    return status;
}

/* After a first attempt, only the memory map may be asked for. */
static uint64_t try_exit(const struct hook *hook, const uint64_t *arguments)
{
    static bool tried;
    /* Writing the capture changes the memory map, so this attempt then fails, and the loader makes another.
     */
    if (!tried && timeline_owner->ends_before_exit()) {
        timeline_end_early(&(struct ending){.mark = "ExitBootServices"});
        return call(hook, arguments);
    }
    if (!tried)
        images_check_all();
    tried = true;
    resident_survey_memory();
    timeline_fsp_may_run();
    uint64_t status = call(hook, arguments);
    timeline_fsp_has_run();
    return status;
}

static __attribute__((noinline)) void before_reset(EFI_RESET_TYPE type)
{
    struct ending ending = {"ResetSystem",
                            type == EfiResetCold       ? "ResetSystem, for a cold reset"
                            : type == EfiResetWarm     ? "ResetSystem, for a warm reset"
                            : type == EfiResetShutdown ? "ResetSystem, to power off"
                                                       : "ResetSystem, for a reset of the platform's own",
                            registers_here()};
    /* That comes from the timer's interrupt, so the samples before it tell more than its own stack. */
    if (type == EfiResetCold && hooks_watchdog_seconds && tsc_passed(watchdog_due))
        ending = (struct ending){MARK_WATCHDOG, "the watchdog timer ran out, and reset the machine", {0}};
    meter_close();
    timeline_end_early(&ending);
    meter_open();
}

static OUT_OF_LINE uint64_t call_other(const struct hook *hook, const uint64_t *arguments)
{
    if (hook->kind == SPAN_START_IMAGE)
        return start_image(hook, arguments);
    if (hook->kind == HOOK_UNLOAD_IMAGE)
        return unload(hook, arguments);
    if (hook->kind == HOOK_BOOT_MANAGER)
        timeline_reach(MARK_BDS);
    if (hook->kind == HOOK_WATCHDOG) {
        hooks_watchdog_seconds = arguments[0];
        watchdog_due = tsc_after(min_u64(arguments[0], UINT32_MAX) * WATCHDOG_US_A_SECOND);
    }
    if (hook->kind == HOOK_RESET)
        before_reset((EFI_RESET_TYPE)arguments[0]);
    if (hook->kind == HOOK_EXIT)
        return try_exit(hook, arguments);
    uint64_t status = call(hook, arguments);
    if (!EFI_ERROR(status) && (hook->kind == HOOK_OPEN_VOLUME || hook->kind == HOOK_OPEN_FILE))
        on_file(*(EFI_FILE **)arguments[1],
                hook->kind == HOOK_OPEN_FILE ? (const CHAR16 *)arguments[2] : L"");
    if (hook->kind == HOOK_OUTPUT && timeline_running)
        console_see_output((const CHAR16 *)arguments[1]);
    if (hook->kind == HOOK_SERIAL_READ && (!EFI_ERROR(status) || status == EFI_TIMEOUT))
        console_see_input((const void *)arguments[2], *(const UINTN *)arguments[1]);
    return status;
}

static EFIAPI uint64_t on_call(uint32_t number, const uint64_t *arguments)
{
    const struct hook *hook = &hooks[number];
    if (!timeline_running)
        return call(hook, arguments);
    return hook->kind < SPAN_KINDS && hook->kind != SPAN_START_IMAGE ? call_timed(hook, arguments, NULL)
                                                                     : call_other(hook, arguments);
}

static void on_driver(EFI_HANDLE handle, void *interface)
{
    EFI_DRIVER_BINDING_PROTOCOL *driver = interface;
    (void)handle;
    hooks_add(&driver->Supported, SPAN_SUPPORTED);
    hooks_add(&driver->Start, SPAN_START);
}

static void on_disk(EFI_HANDLE handle, void *interface)
{
    (void)handle;
    hooks_add(&((EFI_BLOCK_IO *)interface)->ReadBlocks, SPAN_BLOCK_READ);
}

static void on_file_system(EFI_HANDLE handle, void *interface)
{
    (void)handle;
    hooks_add(&((EFI_FILE_IO_INTERFACE *)interface)->OpenVolume, HOOK_OPEN_VOLUME);
}

/* The PI specification, vol. 2, EFI_BDS_ARCH_PROTOCOL, which has one function. */
static void on_boot_manager(EFI_HANDLE handle, void *interface)
{
    (void)handle;
    hooks_add(interface, HOOK_BOOT_MANAGER);
}

static void unhook(void *slot, unsigned kind)
{
    if (thunk_number(slot) < hook_count && hooks[thunk_number(slot)].kind == kind)
        *(service **)slot = hooks[thunk_number(slot)].original;
}

static void mend_checksum(EFI_TABLE_HEADER *table)
{
    table->CRC32 = 0;
    table->CRC32 = capture_crc((const uint8_t *)table, table->HeaderSize);
}

static void change_table(void (*change)(void *slot, unsigned kind))
{
    EFI_BOOT_SERVICES *services = uefi_system->BootServices;
    change(&services->LoadImage, SPAN_LOAD_IMAGE);
    change(&services->StartImage, SPAN_START_IMAGE);
    change(&services->UnloadImage, HOOK_UNLOAD_IMAGE);
    change(&services->ConnectController, SPAN_CONNECT_CONTROLLER);
    change(&services->Stall, SPAN_STALL);
    change(&services->SetWatchdogTimer, HOOK_WATCHDOG);
    change(&services->ExitBootServices, HOOK_EXIT);
    mend_checksum(&services->Hdr);
    change(&uefi_system->RuntimeServices->ResetSystem, HOOK_RESET);
    mend_checksum(&uefi_system->RuntimeServices->Hdr);
}

/* If we came before the driver that provides ResetSystem(), that has replaced our hook. */
static void on_reset_driver(void)
{
    hooks_add(&uefi_system->RuntimeServices->ResetSystem, HOOK_RESET);
    mend_checksum(&uefi_system->RuntimeServices->Hdr);
}

void hooks_install(void)
{
    thunk_handler = on_call;
    change_table(hooks_add);
    notify_around_protocol(
        (EFI_GUID){0x27CFAC88, 0x46CC, 0x11D4, {0x9A, 0x38, 0x00, 0x90, 0x27, 0x3F, 0xC1, 0x4D}},
        on_reset_driver, NULL);
    notify_of_protocol((EFI_GUID)EFI_DRIVER_BINDING_PROTOCOL_GUID, on_driver);
    notify_of_protocol((EFI_GUID)BLOCK_IO_PROTOCOL, on_disk);
    notify_of_protocol((EFI_GUID)SIMPLE_FILE_SYSTEM_PROTOCOL, on_file_system);
    notify_of_protocol(
        (EFI_GUID){0x665E3FF6, 0x46CC, 0x11D4, {0x9A, 0x38, 0x00, 0x90, 0x27, 0x3F, 0xC1, 0x4D}},
        on_boot_manager);
}

/* A protocol's instance may have been freed, so its thunks stay, and only pass calls on. */
void hooks_remove(void)
{
    change_table(unhook);
}
