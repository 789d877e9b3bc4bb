#include "dxe/without_uart.h"

#include <stdlib.h>
#include <string.h>

#include "boot/hooks/board.h"
#include "lib/report/report.h"
#include "runtime/console.h"
#include "runtime/machine.h"
#include "runtime/serial_port.h"

#define ROOM_BYTES BIT64(23) /* four times the largest capture */

static const struct settings *job; /* NULL unless prepared */
static uint8_t *room;

void without_uart_prepare(const struct settings *settings)
{
    job = settings;
    delivery_prepare();
    screen_watch();
}

/* Many a UART has no connector, so a boot that was armed from a disk goes there in any case. */
static bool wants_disk(void)
{
    return job->boot.next_boot && !job->serial_only;
}

bool without_uart_is_wanted(void)
{
    if (job && machine.uart.bus == UART_NONE)
        serial_port_choose(&machine.uart, NULL);
    return job && (wants_disk() || machine.uart.bus < UART_PORT);
}

void without_uart_keep_output(void)
{
    room = job ? malloc(ROOM_BYTES) : NULL;
    if (room)
        console_copy_into((struct arena){(uintptr_t)room, (uintptr_t)room + ROOM_BYTES});
}

static struct bytes output(void)
{
    return bytes_over(room, console_end_of_copy() - (uintptr_t)room);
}

/* That is the report's first paragraph. */
void without_uart_show_ending(void)
{
    const struct bytes all = output();
    const uint8_t *start =
        room ? memmem(all.next, bytes_left(&all), ENDING_HEADING, strlen(ENDING_HEADING)) : NULL;
    const uint8_t *end = start ? memmem(start, (size_t)(all.end - start), "\r\n\r\n", 4) : NULL;
    if (end)
        screen_show((struct bytes){start, end + 4, false});
}

void without_uart_deliver(void)
{
    if (room && without_uart_is_wanted())
        delivery_begin(output(), wants_disk());
}
