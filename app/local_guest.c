#include "app/local_guest.h"

#include <string.h>

#include "app/upload.h"
#include "arch/x86/core/hypervisor.h"
#include "arch/x86/qemu.h"
#include "boot/free_memory.h"
#include "runtime/channel.h"
#include "runtime/console.h"
#include "runtime/machine.h"

/* Testing every word of a gigabyte would take an emulator seconds. What the first words miss just stays. */
static bool looks_used(uintptr_t start, uintptr_t end)
{
    for (uintptr_t page = align_up(start, PAGE_BYTES); page < end; page += PAGE_BYTES)
        if (*(const uint64_t *)page)
            return true;
    return false;
}

/* Zeros take no room in a snapshot, and what the firmware leaves behind would be nine tenths of it. */
static void clear_leftovers(struct arena range)
{
    for (uintptr_t start = range.low, end; start < range.high; start = end) {
        end = min_u64(align_down(start, LARGE_PAGE_BYTES) + LARGE_PAGE_BYTES, range.high);
        if (end - start < LARGE_PAGE_BYTES || looks_used(start, end))
            memset((void *)start, 0, end - start);
    }
}

enum status local_guest_pause(void)
{
    const enum status status = channel_open();
    if (status != STATUS_OK)
        return status;
    firmware_for_each_free_range(clear_leftovers);
    clear_leftovers(machine.memory);
    if (hypervisor_is_emulator())
        qemu_stop_rtc();
    qemu_pause();
    return STATUS_OK;
}

static bool receive(uint8_t *bytes, size_t size)
{
    for (size_t received = 0; received < size;) {
        const long part = channel_read(CHANNEL_WANTS_JOB, bytes + received, size - received);
        if (part <= 0)
            return false;
        received += (size_t)part;
    }
    return true;
}

bool local_guest_take_job(void)
{
    const size_t size = channel_accept_job();
    const uintptr_t top = machine.memory.high;
    if (!size)
        return false;
    uint8_t *bytes = arena_take(&machine.memory, size, PAGE_BYTES);
    if (bytes && receive(bytes, size)) {
        machine.job_files = bytes_over(bytes, size);
        return true;
    }
    machine.memory.high = top;
    console_link();
    console_end(bytes
                    ? STATUS_FAILED
                    : fail(STATUS_FAILED, "cannot load a job of %zu bytes%s", size, machine_memory_advice()));
    channel_end_job();
    upload_announce();
    return false;
}
