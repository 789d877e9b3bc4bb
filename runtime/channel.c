#include "runtime/channel.h"

#include <string.h>

#include "arch/x86/core/access.h"
#include "arch/x86/qemu.h"
#include "arch/x86/uart.h"
#include "runtime/machine.h"
#include "runtime/serial_wait.h"

static struct channel_memory *memory; /* NULL on any other machine */
static uint64_t host_id;              /* 0 unless it is in use */

enum status channel_open(void)
{
    uint64_t physical = qemu_shared_memory(CHANNEL_PCI_SLOT);
    memory = physical ? paging_map_window(&machine.paging, physical, CHANNEL_BYTES, LARGE_PAGE_BYTES) : NULL;
    return memory ? STATUS_OK : fail(STATUS_FAILED, "the firmware has given the ivshmem device no address");
}

bool channel_in_use(void)
{
    return host_id;
}

/* With its FIFO on, QEMU's UART starts a timer for each byte, and emulated time would jump to it or not. */
static void set_host(uint64_t id)
{
    host_id = id;
    uart_use_fifo(!id);
}

size_t channel_accept_job(void)
{
    const size_t size = memory ? memory->job_bytes : 0;
    if (!size)
        return 0;
    memory->job_bytes = 0;
    set_host(memory->host_id);
    /* The firmware's time is that of the snapshot. */
    if (!memory->fixed_date) {
        machine.firmware.unix_time = memory->unix_time;
        machine.boot_tsc = tsc_read();
    }
    return size;
}

static void ring(enum channel_request request)
{
    __atomic_store_n(&memory->request, request, __ATOMIC_RELEASE); /* pairs with channel_request() */
    uart_write((const char[]){CHANNEL_DOORBELL}, 1);
}

/* False if the host is gone, which a new host's ID or its probe shows. Ctrl-C is ignored: the host repeats
 * it. */
static bool ask(enum channel_request request)
{
    uint8_t byte = LINK_PROBE;
    if (memory->host_id == host_id) {
        const struct serial_wait wait = serial_wait_begin();
        ring(request);
        do
            byte = serial_wait_byte(&wait);
        while (byte != CHANNEL_WAKE && byte != LINK_PROBE);
        serial_wait_end(&wait);
    }
    if (byte == LINK_PROBE)
        set_host(0);
    return byte == CHANNEL_WAKE;
}

void channel_end_job(void)
{
    if (!channel_in_use())
        return;
    if (memory->host_id == host_id)
        ring(CHANNEL_DONE);
    set_host(0);
}

void channel_write(unsigned stream, const char *bytes, size_t size)
{
    while (size && channel_in_use()) {
        const size_t used = memory->written + sizeof(struct channel_frame);
        if (used >= CHANNEL_OUTPUT_BYTES) {
            ask(CHANNEL_WANTS_ROOM);
            continue;
        }
        const struct channel_frame frame = {stream, (uint32_t)min_u64(size, CHANNEL_OUTPUT_BYTES - used)};
        memcpy(memory->output + used - sizeof frame, &frame, sizeof frame);
        memcpy(memory->output + used, bytes, frame.size);
        /* Pairs with the acquire in channel_take_frames(). */
        __atomic_store_n(&memory->written, (uint32_t)align_up(used + frame.size, sizeof frame),
                         __ATOMIC_RELEASE);
        bytes += frame.size;
        size -= frame.size;
    }
}

long channel_read(enum channel_request what, void *bytes, size_t capacity)
{
    if (capacity && memory->input_taken >= memory->input_size) {
        memory->wanted = (uint32_t)min_u64(capacity, CHANNEL_INPUT_BYTES);
        if (!ask(what) || memory->input_size < 0)
            return -1;
    }
    const size_t size = min_u64(capacity, (size_t)memory->input_size - memory->input_taken);
    memcpy(bytes, memory->input + memory->input_taken, size);
    memory->input_taken += (uint32_t)size;
    return (long)size;
}

void channel_unread(size_t size)
{
    memory->input_taken -= (uint32_t)min_u64(size, memory->input_taken);
}
