/*
 * Usage: serial-line [OPTION...] COMMAND [ARGUMENT...]
 * An emulated serial line between standard input and output, which are the host's end, and a command, which
 * is the target's. Use it as `--target 'exec:serial-line ... COMMAND'`.
 *
 *   --baud N      8N1, so ten bits a byte. Without it there is no limit
 *   --latency MS  each way
 *   --damage N    one byte in N that goes to the target is lost or has a bit flipped
 *   --seed N      for the damage
 *   --fifo N      while the target transmits, it takes only N bytes, as when it polls a UART. The rest are
 * lost
 *   --buffer N    bytes that wait to go to the target; more are lost, as in a console server with no flow
 * control
 *   --cut N       the line closes once N bytes have reached the target
 *   --count FILE  is kept up to date with the bytes that the host wrote, that the target wrote, and that were
 * lost
 */
#include <err.h>
#include <fcntl.h>
#include <getopt.h>
#include <poll.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include "lib/base/bits.h"
#include "lib/base/random.h"

#define NS_PER_MS     UINT64_C(1000000)
#define NS_PER_SECOND (1000 * NS_PER_MS)
#define BITS_PER_BYTE 10U
#define QUEUE_BYTES   65536U
#define CHUNK_BYTES   4096U

static struct {
    uint64_t baud, latency_ms, damage, seed, fifo, buffer, cut;
    int count_file;
} options = {.fifo = UINT64_MAX, .buffer = UINT64_MAX, .cut = UINT64_MAX, .count_file = -1};

struct direction {
    int from, to; /* `from` is -1 once it has closed */
    uint64_t busy_until_ns;
    uint64_t read, queued, delivered, lost;
    struct {
        uint8_t byte;
        uint64_t due_ns;
    } queue[QUEUE_BYTES];
};

static struct direction to_target, to_host;

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * NS_PER_SECOND + (uint64_t)now.tv_nsec;
}

static uint64_t waiting(const struct direction *way)
{
    return way->queued - way->delivered;
}

/* Returns false if the byte is lost. */
static bool survives_the_way(uint8_t *byte)
{
    if (waiting(&to_target) >= options.buffer)
        return false;
    if (!options.damage || random_below(&options.seed, options.damage))
        return true;
    *byte ^= (uint8_t)(1U << random_below(&options.seed, 8));
    return random_below(&options.seed, 2);
}

static void take(struct direction *way)
{
    uint8_t bytes[CHUNK_BYTES];
    const ssize_t size = read(way->from, bytes, sizeof bytes);
    if (size <= 0)
        way->from = -1;
    way->busy_until_ns = max_u64(way->busy_until_ns, now_ns());
    for (ssize_t i = 0; i < size; i++, way->read++) {
        if (way == &to_target && !survives_the_way(&bytes[i])) {
            way->lost++;
            continue;
        }
        way->busy_until_ns += options.baud ? BITS_PER_BYTE * NS_PER_SECOND / options.baud : 0;
        way->queue[way->queued % QUEUE_BYTES].byte = bytes[i];
        way->queue[way->queued++ % QUEUE_BYTES].due_ns = way->busy_until_ns + options.latency_ms * NS_PER_MS;
    }
}

static bool overruns_the_fifo(uint64_t arrival_ns)
{
    static uint64_t unread;
    unread = arrival_ns < to_host.busy_until_ns ? unread + 1 : 0;
    return unread > options.fifo;
}

static void deliver(struct direction *way)
{
    uint8_t bytes[CHUNK_BYTES];
    size_t size = 0;
    for (const uint64_t now = now_ns(); waiting(way) && size < sizeof bytes; way->delivered++) {
        const uint64_t due_ns = way->queue[way->delivered % QUEUE_BYTES].due_ns;
        if (due_ns > now || (way == &to_target && way->delivered == options.cut))
            break;
        if (way == &to_target && overruns_the_fifo(due_ns))
            way->lost++;
        else
            bytes[size++] = way->queue[way->delivered % QUEUE_BYTES].byte;
    }
    if (size && write(way->to, bytes, size) != (ssize_t)size)
        exit(EXIT_FAILURE);
}

static struct pollfd readable(const struct direction *way)
{
    return (struct pollfd){.fd = waiting(way) + CHUNK_BYTES <= QUEUE_BYTES ? way->from : -1,
                           .events = POLLIN};
}

static bool is_finished(const struct direction *way)
{
    return way->from < 0 && !waiting(way);
}

static void write_counts(void)
{
    if (options.count_file >= 0 && lseek(options.count_file, 0, SEEK_SET) == 0)
        dprintf(options.count_file, "%lu %lu %lu\n", to_target.read, to_host.read, to_target.lost);
}

static void relay(void)
{
    while (!is_finished(&to_target) && !is_finished(&to_host) && to_target.delivered < options.cut) {
        struct pollfd ends[] = {readable(&to_target), readable(&to_host)};
        if (poll(ends, LENGTH(ends), waiting(&to_target) || waiting(&to_host) ? 1 : -1) > 0) {
            if (ends[0].revents)
                take(&to_target);
            if (ends[1].revents)
                take(&to_host);
            write_counts();
        }
        deliver(&to_target);
        deliver(&to_host);
    }
}

static void start_target(char **command)
{
    int input[2], output[2];
    if (pipe2(input, O_CLOEXEC) != 0 || pipe2(output, O_CLOEXEC) != 0)
        err(EXIT_FAILURE, "cannot make a pipe");
    const pid_t child = fork();
    if (child == 0 && dup2(input[0], STDIN_FILENO) >= 0 && dup2(output[1], STDOUT_FILENO) >= 0)
        execvp(command[0], command);
    if (child <= 0)
        err(EXIT_FAILURE, "cannot run %s", command[0]);
    close(input[0]);
    close(output[1]);
    to_target.from = STDIN_FILENO;
    to_target.to = input[1];
    to_host.from = output[0];
    to_host.to = STDOUT_FILENO;
}

static void parse_options(int count, char **words)
{
    uint64_t *const numbers[] = {&options.baud, &options.latency_ms, &options.damage, &options.seed,
                                 &options.fifo, &options.buffer,     &options.cut};
    static const struct option known[] = {
        {"baud", required_argument, NULL, 'n'},
        {"latency", required_argument, NULL, 'n'},
        {"damage", required_argument, NULL, 'n'},
        {"seed", required_argument, NULL, 'n'},
        {"fifo", required_argument, NULL, 'n'},
        {"buffer", required_argument, NULL, 'n'},
        {"cut", required_argument, NULL, 'n'},
        {"count", required_argument, NULL, 'f'},
        {0},
    };
    for (int kind, index; (kind = getopt_long(count, words, "+", known, &index)) != -1;) {
        if (kind == '?')
            exit(EXIT_FAILURE);
        if (kind == 'n')
            *numbers[index] = strtoull(optarg, NULL, 10);
        else if ((options.count_file = open(optarg, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) < 0)
            err(EXIT_FAILURE, "cannot write %s", optarg);
    }
    if (optind == count)
        errx(EXIT_FAILURE, "a command must follow the options");
}

int main(int count, char **words)
{
    parse_options(count, words);
    options.seed = (options.seed + 1) * UINT64_C(0x9E3779B97F4A7C15); /* a small seed's first number is 0 */
    start_target(words + optind);
    relay();
    return EXIT_SUCCESS;
}
