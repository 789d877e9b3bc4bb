/* UEFI 2.10, "Simple Text Output Protocol", "Simple Text Input Protocol" and "Serial I/O Protocol". */
#include "boot/firmware.h"
#include "boot/uefi.h"
#include "lib/job/link.h"

#define POLL_US     100U
#define QUIET_POLLS 20U /* a longer pause than any host makes within a line of input */

#define KEY_POLLS_A_SECOND   10U
#define TIMER_UNITS_A_SECOND 10000000U

static SERIAL_IO_INTERFACE *serial;

static void print_on(SIMPLE_TEXT_OUTPUT_INTERFACE *console, struct bytes text)
{
    while (console && bytes_left(&text)) {
        CHAR16 wide[128] = {0};
        for (size_t i = 0; i + 1 < LENGTH(wide) && bytes_left(&text); i += wide[i] != 0)
            wide[i] = *text.next++;
        console->OutputString(console, wide);
    }
}

void firmware_print(const char *bytes, size_t size)
{
    print_on(uefi_system->ConOut, bytes_over(bytes, size));
}

static bool has_graphics(void)
{
    void *graphics;
    return !EFI_ERROR(uefi_system->BootServices->LocateProtocol(&(EFI_GUID)EFI_GRAPHICS_OUTPUT_PROTOCOL_GUID,
                                                                NULL, &graphics));
}

/*
 * The console splitter, which forwards to all the other consoles, has no device path. U-Boot's one console
 * has a vendor's path, whatever it leads to.
 */
static bool is_screen(EFI_HANDLE handle, void *console, void *unused)
{
    (void)console, (void)unused;
    const EFI_DEVICE_PATH *node = uefi_protocol(handle, (EFI_GUID)DEVICE_PATH_PROTOCOL);
    if (node && node->Type == HARDWARE_DEVICE_PATH && node->SubType == HW_VENDOR_DP && !has_graphics())
        return false;
    while (node && !IsDevicePathEndType(node) &&
           (node->Type != MESSAGING_DEVICE_PATH || node->SubType != MSG_UART_DP))
        node = uefi_next_node(node);
    return node && IsDevicePathEndType(node);
}

static bool print_on_screen(EFI_HANDLE handle, void *console, void *text)
{
    if (is_screen(handle, NULL, NULL))
        print_on(console, *(const struct bytes *)text);
    return false;
}

void firmware_print_on_screens(const char *bytes, size_t size)
{
    struct bytes text = bytes_over(bytes, size);
    uefi_find_handle((EFI_GUID)SIMPLE_TEXT_OUTPUT_PROTOCOL, print_on_screen, &text);
}

static bool clear_screen(EFI_HANDLE handle, void *interface, void *unused)
{
    SIMPLE_TEXT_OUTPUT_INTERFACE *console = interface;
    if (is_screen(handle, NULL, unused))
        console->ClearScreen(console);
    return false;
}

void firmware_clear_screens(void)
{
    uefi_find_handle((EFI_GUID)SIMPLE_TEXT_OUTPUT_PROTOCOL, clear_screen, NULL);
}

bool firmware_has_console(void)
{
    return uefi_system->ConOut;
}

bool firmware_has_screen(void)
{
    return uefi_find_handle((EFI_GUID)SIMPLE_TEXT_OUTPUT_PROTOCOL, is_screen, NULL);
}

/* Opening it exclusively stops the firmware's terminal driver, which would take our input. */
static bool open_serial(EFI_HANDLE handle, void *interface, void *unused)
{
    (void)unused;
    if (!EFI_ERROR(uefi_system->BootServices->OpenProtocol(handle, &(EFI_GUID)SERIAL_IO_PROTOCOL, &interface,
                                                           uefi_image, NULL, EFI_OPEN_PROTOCOL_EXCLUSIVE)))
        serial = interface;
    return serial;
}

/*
 * The terminal driver leaves a timeout of a few character times, so we set a longer one. Retrying a write
 * would not do: edk2 has already queued the byte that it reports as unsent.
 */
bool firmware_serial_open(void)
{
    if (!uefi_find_handle((EFI_GUID)SERIAL_IO_PROTOCOL, open_serial, NULL))
        return false;
    const SERIAL_IO_MODE *mode = serial->Mode;
    serial->SetAttributes(serial, mode->BaudRate, mode->ReceiveFifoDepth, LINK_PATIENCE_US,
                          (EFI_PARITY_TYPE)mode->Parity, (UINT8)mode->DataBits,
                          (EFI_STOP_BITS_TYPE)mode->StopBits);
    return true;
}

static bool serial_has_flag(UINT32 flag)
{
    UINT32 control;
    return EFI_ERROR(serial->GetControl(serial, &control)) || control & flag;
}

/* After a timeout, writes are dropped until the transmitter is empty, so a dead port delays us only once. */
void firmware_serial_write(const char *bytes, size_t size)
{
    static bool stuck;
    if (!serial || (stuck && !serial_has_flag(EFI_SERIAL_OUTPUT_BUFFER_EMPTY)))
        return;
    for (UINTN sent; size; bytes += sent, size -= sent) {
        sent = size;
        EFI_STATUS status = serial->Write(serial, &sent, (void *)bytes);
        stuck = !sent || (EFI_ERROR(status) && status != EFI_TIMEOUT);
        if (stuck)
            return;
    }
}

static bool poll_input(uint8_t *byte)
{
    EFI_INPUT_KEY key;
    SIMPLE_INPUT_INTERFACE *keyboard = uefi_system->ConIn;
    if (serial && !serial_has_flag(EFI_SERIAL_INPUT_BUFFER_EMPTY))
        return !EFI_ERROR(serial->Read(serial, &(UINTN){1}, byte));
    if (!keyboard || EFI_ERROR(keyboard->ReadKeyStroke(keyboard, &key)))
        return false;
    *byte = key.UnicodeChar < 0x80 ? (uint8_t)key.UnicodeChar : 0;
    return true;
}

size_t firmware_read_input(uint8_t *bytes, size_t capacity)
{
    size_t size = 0;
    for (unsigned quiet = 0; size < capacity && (!size || quiet < QUIET_POLLS); quiet++) {
        if (poll_input(&bytes[size])) {
            size++;
            quiet = 0;
        } else if (!size && !serial && uefi_system->ConIn) {
            uefi_system->BootServices->WaitForEvent(1, &uefi_system->ConIn->WaitForKey, &(UINTN){0});
        } else {
            firmware_stall(POLL_US);
        }
    }
    return size;
}

void firmware_wait_for_key(unsigned seconds)
{
    EFI_BOOT_SERVICES *services = uefi_system->BootServices;
    EFI_EVENT tick;
    if (EFI_ERROR(services->CreateEvent(EVT_TIMER, 0, NULL, NULL, &tick)))
        return;
    if (!EFI_ERROR(services->SetTimer(tick, TimerPeriodic, TIMER_UNITS_A_SECOND / KEY_POLLS_A_SECOND)))
        for (unsigned i = 0; i < seconds * KEY_POLLS_A_SECOND && !poll_input(&(uint8_t){0}); i++)
            services->WaitForEvent(1, &tick, &(UINTN){0});
    services->CloseEvent(tick);
}
