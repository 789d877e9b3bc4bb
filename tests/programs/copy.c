/* copy CHUNK [LIMIT]: copies standard input to standard output in reads of CHUNK bytes, or by stdio if that
 * is 0. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static char buffer[1 << 22];

static void copy_by_stdio(void)
{
    for (size_t size; (size = fread(buffer, 1, 1 << 16, stdin));)
        fwrite(buffer, 1, size, stdout);
}

int main(int argc, char **argv)
{
    const size_t chunk = strtoul(argv[1], NULL, 10);
    size_t left = argc > 2 ? strtoul(argv[2], NULL, 10) : SIZE_MAX;
    if (!chunk)
        copy_by_stdio();
    for (long size; chunk && left && (size = read(0, buffer, left < chunk ? left : chunk)) > 0;
         left -= (size_t)size)
        if (write(1, buffer, (size_t)size) != size)
            return 1;
    return 0;
}
