/* GDB's manual, "GDB Remote Serial Protocol"; QEMU's docs/system/gdb.rst. */
#include "host/boot/gdb.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/base/bits.h"

#define REPLY_TIMEOUT_MS 20000
#define CHUNK_BYTES      1024U /* fits a packet, and never spans two pages */

/* In the answer to `g`. */
enum {
    REGISTER_RBP = 6,
    REGISTER_RSP = 7,
    REGISTER_RIP = 16,
};
#define EFER_OFFSET UINT64_C(228) /* in bytes; QEMU's gdb-xml/i386-64bit.xml */
#define EFER_LMA    BIT64(10)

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

bool gdb_use_physical(struct gdb *gdb, bool physical)
{
    return ask(gdb, "Qqemu.PhyMemMode:%d", physical);
}

bool gdb_resume(struct gdb *gdb)
{
    return send_packet(gdb, "c");
}

bool gdb_interrupt(struct gdb *gdb)
{
    return send_text(gdb, "\003") && receive(gdb) && *gdb->reply == 'T';
}

bool gdb_registers(struct gdb *gdb, struct registers *registers)
{
    uint64_t all[REGISTER_RIP + 1];
    if (!ask(gdb, "g") || !decode(gdb->reply, (uint8_t *)all, sizeof all))
        return false;
    *registers = (struct registers){all[REGISTER_RIP], all[REGISTER_RSP], all[REGISTER_RBP]};
    uint64_t efer = EFER_LMA;
    if (strlen(gdb->reply) > 2 * EFER_OFFSET)
        decode(gdb->reply + 2 * EFER_OFFSET, (uint8_t *)&efer, sizeof efer);
    gdb->is_in_long_mode = efer & EFER_LMA;
    return true;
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

bool gdb_write32(struct gdb *gdb, uint64_t address, uint32_t value)
{
    return ask(gdb, "M%lx,4:%08x", address, __builtin_bswap32(value));
}

void gdb_quit(struct gdb *gdb)
{
    if (gdb_interrupt(gdb))
        send_packet(gdb, "k");
}
