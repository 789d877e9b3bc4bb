/* UEFI 2.10, "Boot Manager": load options, Driver#### and DriverOrder. */
#include "boot/next_boot.h"

#include <stdio.h>
#include <string.h>

#include "arch/x86/core/access.h"
#include "arch/x86/tsc.h"
#include "boot/firmware.h"
#include "boot/uefi.h"
#include "include/bareperf_protocol.h"
#include "lib/base/assert.h"
#include "lib/base/bits.h"
#include "lib/job/stick.h"

#define DESCRIPTION   L"bareperf, for one boot"
#define DRIVER_FILE   "bareperf-dxe.efi"
#define MAX_DRIVERS   256U
#define TRIAL_PASSED  EFI_ABORTED /* a driver that returns success stays loaded */
#define OPTION_ACTIVE 1U
#define VARIABLE_FLAGS                                                                                       \
    (EFI_VARIABLE_NON_VOLATILE | EFI_VARIABLE_BOOTSERVICE_ACCESS | EFI_VARIABLE_RUNTIME_ACCESS)

struct __attribute__((packed)) load_option {
    uint32_t attributes;
    uint16_t path_size;
    CHAR16 description[LENGTH(DESCRIPTION)];
    uint8_t rest[2048]; /* the device path, and then the command line */
};

struct driver_order {
    uint16_t numbers[MAX_DRIVERS + 1];
    size_t count;
};

struct variable_name {
    CHAR16 text[sizeof "Driver####"];
};

static EFI_GUID global = EFI_GLOBAL_VARIABLE;

static struct variable_name name_of(uint16_t number)
{
    struct variable_name name;
    char text[LENGTH(name.text)];
    snprintf(text, sizeof text, "Driver%04X", number);
    uefi_widen(name.text, text);
    return name;
}

static EFI_STATUS get_variable(const CHAR16 *name, void *data, UINTN *size)
{
    return uefi_system->RuntimeServices->GetVariable((CHAR16 *)name, &global, NULL, size, data);
}

/* A size of 0 deletes the variable. */
static bool set_variable(const CHAR16 *name, void *data, UINTN size)
{
    return !EFI_ERROR(
        uefi_system->RuntimeServices->SetVariable((CHAR16 *)name, &global, VARIABLE_FLAGS, size, data));
}

static bool read_order(struct driver_order *order)
{
    UINTN size = MAX_DRIVERS * sizeof *order->numbers;
    EFI_STATUS status = get_variable(L"DriverOrder", order->numbers, &size);
    order->count = EFI_ERROR(status) ? 0 : size / sizeof *order->numbers;
    return !EFI_ERROR(status) || status == EFI_NOT_FOUND;
}

static bool write_order(struct driver_order *order)
{
    return set_variable(L"DriverOrder", order->numbers, order->count * sizeof *order->numbers);
}

static bool is_ours(uint16_t number)
{
    struct load_option option = {0};
    return !EFI_ERROR(get_variable(name_of(number).text, &option, &(UINTN){sizeof option})) &&
           memcmp(option.description, DESCRIPTION, sizeof DESCRIPTION) == 0;
}

bool next_boot_is_armed(void)
{
    struct driver_order order;
    bool found = false;
    read_order(&order);
    for (size_t i = 0; i < order.count; i++)
        found |= is_ours(order.numbers[i]);
    return found;
}

void next_boot_log_failure(const char *reason)
{
    char chars[384];
    struct text line = text_over(chars, sizeof chars);
    text_add(&line, MESSAGE_PREFIX ERROR_PREFIX STICK_NO_CAPTURE "%s\r\n", reason);
    firmware_append_to_file(STICK_LOG, chars, line.length, STICK_FULL, NULL);
}

int next_boot_cancel(void)
{
    struct driver_order order, others = {0};
    if (!read_order(&order))
        return 0; /* then we cannot have added to it */
    for (size_t i = 0; i < order.count; i++) {
        if (!is_ours(order.numbers[i]))
            others.numbers[others.count++] = order.numbers[i];
        else if (!set_variable(name_of(order.numbers[i]).text, NULL, 0))
            return -1;
    }
    return others.count == order.count || write_order(&others) ? (int)(order.count - others.count) : -1;
}

/*
 * Builds the driver's full device path: a short-form path would make the firmware connect every device first.
 * Returns its size, or 0 if there is none.
 */
static size_t path_of_driver(uint8_t *path, size_t capacity)
{
    const EFI_DEVICE_PATH *device =
        uefi_protocol(uefi_loaded_image()->DeviceHandle, (EFI_GUID)DEVICE_PATH_PROTOCOL);
    CHAR16 file[UEFI_MAX_PATH];
    size_t size = 0, length = 0;
    if (!device || !uefi_path_beside(file, DRIVER_FILE))
        return 0;
    while (file[length++])
        continue;
    for (const EFI_DEVICE_PATH *node = device; !IsDevicePathEndType(node); node = uefi_next_node(node))
        size += uefi_node_size(node);
    if (size + 2 * sizeof *device + sizeof file > capacity)
        return 0;

    memcpy(path, device, size);
    memcpy(path + size + sizeof *device, file, length * sizeof *file);
    size_t node_size = sizeof *device + length * sizeof *file;
    EFI_DEVICE_PATH header = {
        MEDIA_DEVICE_PATH, MEDIA_FILEPATH_DP, {(uint8_t)node_size, (uint8_t)(node_size >> 8)}};
    EFI_DEVICE_PATH end = {END_DEVICE_PATH_TYPE, END_ENTIRE_DEVICE_PATH_SUBTYPE, {sizeof end, 0}};
    memcpy(path + size, &header, sizeof header);
    memcpy(path + size + node_size, &end, sizeof end);
    return size + node_size + sizeof end;
}

void next_boot_end_trial(const char *refusal)
{
    EFI_BOOT_SERVICES *services = uefi_system->BootServices;
    void *text = NULL;
    const size_t size =
        refusal && !EFI_ERROR(services->AllocatePool(EfiBootServicesData, 2 * (strlen(refusal) + 1), &text))
            ? uefi_widen(text, refusal)
            : 0;
    services->Exit(uefi_image, refusal ? EFI_UNSUPPORTED : TRIAL_PASSED, size, size ? text : NULL);
}

/* `job` fits a load option. */
static enum status run_trial(EFI_HANDLE driver, const char *job)
{
    EFI_LOADED_IMAGE *image = uefi_protocol(driver, (EFI_GUID)LOADED_IMAGE_PROTOCOL);
    CHAR16 line[sizeof TRIAL_PREFIX + sizeof(struct load_option) / 2], *refusal = NULL;
    char reason[256] = "it gives no reason";
    UINTN size = 0;
    uefi_widen(line, TRIAL_PREFIX);
    image->LoadOptions = line;
    image->LoadOptionsSize =
        (UINT32)(2 * strlen(TRIAL_PREFIX) + uefi_widen(line + strlen(TRIAL_PREFIX), job));
    if (uefi_system->BootServices->StartImage(driver, &size, &refusal) == TRIAL_PASSED)
        return STATUS_OK;
    if (refusal) {
        uefi_narrow(reason, sizeof reason, refusal, size / sizeof *refusal);
        uefi_system->BootServices->FreePool(refusal);
    }
    return fail(STATUS_FAILED, "no boot is armed, as the driver would refuse: %s", reason);
}

static enum status check_driver(void *path, const char *job)
{
    EFI_HANDLE driver = NULL;
    EFI_STATUS status = uefi_system->BootServices->LoadImage(FALSE, uefi_image, path, NULL, 0, &driver);
    /* One that is at work already holds the memory and the timer that a trial would look for. */
    if (!EFI_ERROR(status) && !next_boot_has_come())
        return run_trial(driver, job);
    if (driver)
        uefi_system->BootServices->UnloadImage(driver);
    if (status == EFI_NOT_FOUND)
        return fail(STATUS_FAILED, "there is no " DRIVER_FILE " beside bareperf.efi");
    if (status == EFI_SECURITY_VIOLATION || status == EFI_ACCESS_DENIED)
        return fail(STATUS_FAILED, "Secure Boot refuses " DRIVER_FILE ": sign it, or enroll its hash");
    if (EFI_ERROR(status))
        return fail(STATUS_FAILED, "the firmware cannot load " DRIVER_FILE ": status %#lx", status);
    return STATUS_OK;
}

enum status next_boot_install(const char *job)
{
    struct load_option option = {OPTION_ACTIVE, 0, DESCRIPTION, {0}};
    struct driver_order order;
    size_t size = path_of_driver(option.rest, sizeof option.rest);
    if (!size)
        return fail(STATUS_FAILED,
                    "bareperf.efi was not started from a file, so it cannot find " DRIVER_FILE);
    if (size + 2 * (strlen(job) + 1) > sizeof option.rest)
        return fail(STATUS_BAD_INPUT, "the options are too long for a Driver#### entry");
    if (check_driver(option.rest, job) != STATUS_OK)
        return STATUS_FAILED;
    if (next_boot_cancel() < 0 || !read_order(&order))
        return fail(STATUS_FAILED, "the firmware does not let us change DriverOrder");
    option.path_size = (uint16_t)size;
    size += offsetof(struct load_option, rest) + uefi_widen(option.rest + size, job);

    uint16_t number = 0;
    while (number < UINT16_MAX && get_variable(name_of(number).text, NULL, &(UINTN){0}) != EFI_NOT_FOUND)
        number++;
    /* Ours goes first, so that the other drivers are profiled too. */
    ASSERT(order.count < LENGTH(order.numbers));
    memmove(order.numbers + 1, order.numbers, order.count++ * sizeof *order.numbers);
    order.numbers[0] = number;
    if (number == UINT16_MAX || !set_variable(name_of(number).text, &option, size))
        return fail(STATUS_FAILED, "the firmware refused to store Driver%04X", number);
    if (write_order(&order))
        return STATUS_OK;
    set_variable(name_of(number).text, NULL, 0);
    return fail(STATUS_FAILED, "the firmware refused to store DriverOrder");
}

uint64_t next_boot_tsc_epoch(void)
{
    const int64_t now = firmware_unix_time();
    return now > 0 ? (uint64_t)now - (tsc_read() + tsc_hz() / 2) / tsc_hz() : 0;
}

bool next_boot_has_come(void)
{
    return !EFI_ERROR(
        uefi_system->BootServices->LocateProtocol(&(EFI_GUID)BAREPERF_PROTOCOL_GUID, NULL, &(void *){NULL}));
}
