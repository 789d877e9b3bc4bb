#include "app/console.h"

#include <stdio.h>
#include <string.h>

#include "arch/x86/access.h"
#include "arch/x86/io.h"
#include "arch/x86/uart.h"
#include "boot/firmware.h"
#include "lib/bits.h"
#include "lib/capture/read.h"
#include "lib/link.h"

#define OUTPUT_CHUNK 360U
#define INPUT_CHUNK  4096U

static void (*put)(const char *bytes, size_t size) = firmware_print;
static bool linked, in_line;
static struct capture_writer writer;
static struct capture_reader reader;

void console_use_serial(void)
{
    uart_open();
    put = uart_write;
}

void console_text(const char *bytes, size_t size)
{
    while (size) {
        const char *line_end = memchr(bytes, '\n', size);
        size_t length = line_end ? (size_t)(line_end - bytes) : size;
        put(bytes, length);
        if (line_end)
            put("\r\n", 2);
        in_line = !line_end;
        bytes += length + !in_line;
        size -= length + !in_line;
    }
}

static void send_line(void *context, const char *bytes, size_t size)
{
    (void)context;
    if (in_line)
        console_text("\n", 1);
    put(bytes, size);
    capture_read(&reader, bytes, size);
}

struct capture_writer *console_capture(void)
{
    if (!writer.sink)
        capture_begin(&writer, send_line, NULL, (uint16_t)(tsc_read() >> 8));
    return &writer;
}

/* The host relays text only between a capture's first line and its last, so there must be a first at once. */
void console_link(void)
{
    linked = true;
    capture_open(console_capture(), RECORD_OUTPUT);
    capture_number(&writer, 1);
    capture_bytes(&writer, "", 0);
    capture_close(&writer);
    capture_flush(&writer);
}

struct profile *console_profile(void)
{
    capture_flush(console_capture());
    capture_read_finish(&reader);
    return &reader.profile;
}

void console_end(enum status status)
{
    fflush(stdout);
    if (writer.sink)
        capture_end(&writer, status);
    uart_drain();
}

void console_program_write(unsigned stream, const char *bytes, size_t size)
{
    if (!linked) {
        console_text(bytes, size);
        return;
    }
    for (size_t done = 0; done < size; done += OUTPUT_CHUNK) {
        capture_open(&writer, RECORD_OUTPUT);
        capture_number(&writer, stream);
        capture_bytes(&writer, bytes + done, min_u64(size - done, OUTPUT_CHUNK));
        capture_close(&writer);
    }
    capture_flush(&writer);
}

/* Unbounded on purpose: it is the user who is being waited for, and the host's timeout still holds. */
static uint8_t next_byte(void)
{
    uint8_t byte;
    while (!uart_read(&byte))
        spin_pause();
    return byte;
}

long console_program_read(char *bytes, size_t capacity)
{
    if (!linked || !capacity)
        return 0;
    capture_open(&writer, RECORD_INPUT);
    capture_number(&writer, min_u64(capacity, INPUT_CHUNK));
    capture_close(&writer);
    capture_flush(&writer);

    if (next_byte() != LINK_INPUT)
        return -1;
    size_t size = next_byte();
    size = min_u64(size | (size_t)next_byte() << 8, capacity);
    for (size_t i = 0; i < size; i++)
        bytes[i] = (char)next_byte();
    return (long)size;
}
