/*
 * The three standard streams, and a clear refusal of every other file. The functions are weak, as a program
 * may define the same names.
 */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "sdk/module.h"

/* stdio's buffers. On a serial line each read is a round trip. What is not flushed is lost in a crash. */
#define INPUT_BUFFER_BYTES  65536
#define OUTPUT_BUFFER_BYTES 4096

#define WEAK __attribute__((weak))

static int refuse(int error)
{
    errno = error;
    return -1;
}

static int no_file_system(const char *path)
{
    char sentence[200] = "a program has no file system, only standard input and output, so cannot use ";
    strlcat(sentence, path, sizeof sentence);
    return bareperf_lack(sentence, ENOSYS);
}

_READ_WRITE_RETURN_TYPE write(int stream, const void *bytes, size_t size)
{
    if (stream != STDOUT_FILENO && stream != STDERR_FILENO)
        return refuse(EBADF);
    bareperf_serve(
        (struct request){.service = SERVICE_WRITE, .stream = stream, .bytes = (char *)bytes, .size = size});
    return (_READ_WRITE_RETURN_TYPE)size;
}

_READ_WRITE_RETURN_TYPE read(int stream, void *bytes, size_t size)
{
    if (stream != STDIN_FILENO)
        return refuse(EBADF);
    return (_READ_WRITE_RETURN_TYPE)bareperf_serve(
               (struct request){.service = SERVICE_READ, .bytes = bytes, .size = size})
        .size;
}

WEAK int close(int stream)
{
    return stream >= 0 && stream <= STDERR_FILENO ? 0 : refuse(EBADF);
}

WEAK int fstat(int stream, struct stat *status)
{
    *status = (struct stat){.st_mode = S_IFIFO,
                            .st_blksize = stream == STDIN_FILENO ? INPUT_BUFFER_BYTES : OUTPUT_BUFFER_BYTES};
    return stream >= 0 && stream <= STDERR_FILENO ? 0 : refuse(EBADF);
}

WEAK int isatty(int stream)
{
    (void)stream;
    errno = ENOTTY;
    return 0;
}

WEAK off_t lseek(int stream, off_t offset, int whence)
{
    (void)stream, (void)offset, (void)whence;
    return refuse(ESPIPE);
}

WEAK int open(const char *path, int flags, ...)
{
    (void)flags;
    return no_file_system(path);
}

WEAK int stat(const char *restrict path, struct stat *restrict status)
{
    (void)status;
    return no_file_system(path);
}

WEAK int access(const char *path, int mode)
{
    (void)mode;
    return no_file_system(path);
}

WEAK int unlink(const char *path)
{
    return no_file_system(path);
}

WEAK int link(const char *path, const char *new_path)
{
    (void)new_path;
    return no_file_system(path);
}

WEAK pid_t fork(void)
{
    return bareperf_lack("a program runs alone, so cannot fork", ENOSYS);
}

WEAK int system(const char *command)
{
    return command ? bareperf_lack("a program runs alone, so cannot run a command", ENOSYS) : 0;
}

/* newlib's takes a byte at a time. This takes as much of the stream's buffer as belongs to the line. */
static ssize_t read_until(char **line, size_t *capacity, int delimiter, FILE *stream)
{
    if (!line || !capacity)
        return refuse(EINVAL);
    size_t length = 0;
    for (int first; (first = getc(stream)) != EOF;) {
        const size_t buffered = first == (uint8_t)delimiter ? 0 : (size_t)stream->_r;
        const unsigned char *last = memchr(stream->_p, delimiter, buffered);
        const size_t rest = last ? (size_t)(last + 1 - stream->_p) : buffered;
        const size_t needed = length + rest + 2;
        if (!*line || *capacity < needed) {
            char *larger = realloc(*line, 2 * needed);
            if (!larger)
                return -1;
            *line = larger;
            *capacity = 2 * needed;
        }
        (*line)[length++] = (char)first;
        memcpy(*line + length, stream->_p, rest);
        length += rest;
        (*line)[length] = '\0';
        stream->_p += rest;
        stream->_r -= (int)rest;
        if (last || first == (uint8_t)delimiter)
            break;
    }
    return length ? (ssize_t)length : -1;
}

WEAK ssize_t getdelim(char **line, size_t *capacity, int delimiter, FILE *stream)
{
    return read_until(line, capacity, delimiter, stream);
}

WEAK ssize_t getline(char **line, size_t *capacity, FILE *stream)
{
    return read_until(line, capacity, '\n', stream);
}
