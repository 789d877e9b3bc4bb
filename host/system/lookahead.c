#include "host/system/lookahead.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/base/bits.h"

struct lookahead lookahead_open(int stream)
{
    struct lookahead input = {.stream = stream, .copy = {-1, -1}};
    struct stat status;
    if (fstat(stream, &status) == 0 && S_ISFIFO(status.st_mode) && pipe2(input.copy, O_CLOEXEC) != 0)
        input.copy[0] = input.copy[1] = -1;
    return input;
}

size_t lookahead_peek(struct lookahead *input, void *bytes, size_t capacity, size_t wanted)
{
    ssize_t size;
    if (input->copy[0] >= 0) {
        size = tee(input->stream, input->copy[1], capacity, 0);
        size = size > 0 ? read(input->copy[0], bytes, (size_t)size) : size;
    } else {
        size = pread(input->stream, bytes, capacity, lseek(input->stream, 0, SEEK_CUR));
    }
    input->peeked = size > 0 ? (size_t)size : 0;
    if (size < 0)
        size = read(input->stream, bytes, wanted);
    return size > 0 ? (size_t)size : 0;
}

void lookahead_consume(struct lookahead *input, size_t size)
{
    char bytes[1 << 16];
    size = min_u64(size, input->peeked);
    input->peeked = 0;
    if (input->copy[0] < 0 && size)
        lseek(input->stream, (off_t)size, SEEK_CUR);
    for (ssize_t part = 1; input->copy[0] >= 0 && size && part > 0; size -= (size_t)part)
        part = read(input->stream, bytes, min_u64(size, sizeof bytes));
}

void lookahead_close(struct lookahead *input)
{
    if (input->copy[0] >= 0) {
        close(input->copy[0]);
        close(input->copy[1]);
    }
}
