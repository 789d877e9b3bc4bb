/* GDB's manual, "GDB Remote Serial Protocol"; QEMU's docs/system/gdb.rst. */
#include "host/boot/gdb.h"

#include <errno.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/bits.h"

#define REPLY_TIMEOUT_MS 20000
#define CHUNK_BYTES      1024U /* fits a packet, and never spans two pages */

/* The answer to `g`, as far as we use it: QEMU's gdb-xml/i386-64bit.xml. */
struct __attribute__((packed)) register_block {
    uint64_t general[GENERAL_REGISTERS], rip;
    uint32_t flags, cs, other_segments[5];
    uint64_t bases[3], cr0, cr2, cr3, cr4, cr8, efer;
};

#define CR0_PAGING        BIT64(31)
#define EFER_LMA          BIT64(10)
#define SEGMENT_IS_32_BIT BIT64(22) /* in the flags that the monitor shows */
#define SIGNAL_INT        2
#define SIGNAL_QUIT       3

static bool send_text(const struct gdb *gdb, const char *text)
{
    return send(gdb->socket, text, strlen(text), MSG_NOSIGNAL) > 0;
}

/* The line is reliable, and QEMU does not wait for acknowledgements. */
static bool send_packet(const struct gdb *gdb, const char *body)
{
    uint8_t sum = 0;
    for (const char *c = body; *c; c++)
        sum = (uint8_t)(sum + *c);
    char *packet = format_string("$%s#%02x", body, sum);
    bool sent = send_text(gdb, packet);
    free(packet);
    return sent;
}

static int next_char(struct gdb *gdb)
{
    if (gdb->next == gdb->size) {
        struct pollfd wanted = {.fd = gdb->socket, .events = POLLIN};
        ssize_t size = TEMP_FAILURE_RETRY(poll(&wanted, 1, REPLY_TIMEOUT_MS)) > 0
                           ? read(gdb->socket, gdb->received, sizeof gdb->received)
                           : 0;
        if (size <= 0)
            return -1;
        gdb->next = 0;
        gdb->size = (size_t)size;
    }
    return (uint8_t)gdb->received[gdb->next++];
}

static bool receive(struct gdb *gdb)
{
    size_t length = 0;
    int c;
    while ((c = next_char(gdb)) >= 0 && c != '$')
        ;
    while (c >= 0 && (c = next_char(gdb)) >= 0 && c != '#')
        if (length + 1 < sizeof gdb->reply)
            gdb->reply[length++] = (char)c;
    gdb->reply[length] = '\0';
    if (*gdb->reply == 'T') {
        const long signal = strtol((const char[]){gdb->reply[1], gdb->reply[2], '\0'}, NULL, 16);
        gdb->stop = signal == SIGNAL_INT    ? GDB_STOP_ASKED
                    : signal == SIGNAL_QUIT ? GDB_STOP_SHUTDOWN
                                            : GDB_STOP_OTHER;
    }
    return c >= 0 && next_char(gdb) >= 0 && next_char(gdb) >= 0;
}

/* Notices of a stop may come at any time, and are not the answer. */
__attribute__((format(printf, 2, 3))) static bool ask(struct gdb *gdb, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    char *body = format_string_list(format, values);
    va_end(values);
    bool answered = send_packet(gdb, body);
    free(body);
    while (answered && (answered = receive(gdb)) && *gdb->reply == 'T')
        ;
    return answered && *gdb->reply != 'E' && *gdb->reply != 'W';
}

static bool decode(const char *hex, uint8_t *bytes, size_t size)
{
    if (strlen(hex) < 2 * size)
        return false;
    for (size_t i = 0; i < 2 * size; i++)
        bytes[i / 2] = (uint8_t)((i % 2 ? bytes[i / 2] << 4 : 0) | ((hex[i] & 0xF) + (hex[i] > '9' ? 9 : 0)));
    return true;
}

/* From malloc. */
static char *encode(const void *bytes, size_t size)
{
    char *hex = allocate(2 * size + 1, 1);
    for (size_t i = 0; i < size; i++)
        snprintf(hex + 2 * i, 3, "%02x", ((const uint8_t *)bytes)[i]);
    return hex;
}

bool gdb_use_physical(struct gdb *gdb, bool physical)
{
    return ask(gdb, "Qqemu.PhyMemMode:%d", physical);
}

bool gdb_resume(struct gdb *gdb)
{
    gdb->stop = GDB_RUNNING;
    return send_packet(gdb, "c");
}

bool gdb_interrupt(struct gdb *gdb)
{
    return send_text(gdb, "\003") && receive(gdb) && *gdb->reply == 'T';
}

bool gdb_await_stop(struct gdb *gdb, int milliseconds)
{
    /* QEMU acknowledges the packet that resumed the guest. */
    while (gdb->next < gdb->size
               ? gdb->received[gdb->next] != '$'
               : poll(&(struct pollfd){.fd = gdb->socket, .events = POLLIN}, 1, milliseconds) > 0) {
        const int c = next_char(gdb);
        if (c < 0)
            return false;
        gdb->next -= c == '$';
    }
    return gdb->next < gdb->size && receive(gdb) && gdb->stop;
}

char *gdb_monitor(struct gdb *gdb, const char *command)
{
    char *hex = encode(command, strlen(command));
    VECTOR(char) text = {0};
    for (bool goes_on = ask(gdb, "qRcmd,%s", hex);
         goes_on && *gdb->reply == 'O' && strcmp(gdb->reply, "OK") != 0; goes_on = receive(gdb)) {
        const size_t size = strlen(gdb->reply) / 2;
        text.items = reserve(text.items, &text.capacity, text.count + size, 1);
        decode(gdb->reply + 1, (uint8_t *)text.items + text.count, size);
        text.count += size;
    }
    *vector_add(&text) = '\0';
    free(hex);
    return text.items;
}

/* The stub does not give a segment's base or size. "CS =f000 000f0000 0000ffff 00009b00" does. */
static void add_code_segment(struct gdb *gdb, struct processor *processor)
{
    char *text = gdb_monitor(gdb, "info registers"), *field = strstr(text, "CS =");
    uint64_t fields[4] = {0};
    for (size_t i = 0; field && i < LENGTH(fields); i++)
        fields[i] = strtoull(i ? field : field + strlen("CS ="), &field, 16);
    processor->state.ip += fields[1];
    processor->is_16_bit = !(fields[3] & SEGMENT_IS_32_BIT);
    free(text);
}

bool gdb_registers(struct gdb *gdb, struct processor *processor)
{
    static const uint8_t place_in_block[GENERAL_REGISTERS] = {0, 2, 3,  1,  7,  6,  4,  5,
                                                              8, 9, 10, 11, 12, 13, 14, 15};
    struct register_block block;
    if (!ask(gdb, "g") || !decode(gdb->reply, (uint8_t *)&block, sizeof block))
        return false;
    *processor = (struct processor){.state = {.ip = block.rip, .flags = block.flags},
                                    .cr3 = block.cr3,
                                    .cr4 = block.cr4,
                                    .is_in_long_mode = block.efer & EFER_LMA,
                                    .has_paging = block.cr0 & CR0_PAGING};
    for (size_t i = 0; i < GENERAL_REGISTERS; i++)
        processor->state.general[i] = block.general[place_in_block[i]];
    if (!processor->is_in_long_mode && block.rip <= UINT16_MAX)
        add_code_segment(gdb, processor);
    return true;
}

bool gdb_go_to_segment(struct gdb *gdb, uint16_t segment)
{
    const struct register_block block = {.flags = 2, .cs = segment};
    char *hex = encode(&block, offsetof(struct register_block, other_segments));
    const bool is_done = ask(gdb, "G%s", hex);
    free(hex);
    return is_done;
}

size_t gdb_read(struct gdb *gdb, uint64_t address, void *bytes, size_t size)
{
    size_t done = 0;
    for (size_t part; done < size; done += part) {
        part = min_u64(size - done, CHUNK_BYTES - (address + done) % CHUNK_BYTES);
        if (!ask(gdb, "m%lx,%zx", address + done, part) || !decode(gdb->reply, (uint8_t *)bytes + done, part))
            break;
    }
    return done;
}

bool gdb_write(struct gdb *gdb, uint64_t address, const void *bytes, size_t size)
{
    char *hex = encode(bytes, size);
    const bool is_done = ask(gdb, "M%lx,%zx:%s", address, size, hex);
    free(hex);
    return is_done;
}
