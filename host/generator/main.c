/* generate DIRECTORY OUTPUT: the build's way to make the event tables that are embedded. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "host/events/compile.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        errx(2, "usage: generate DIRECTORY OUTPUT");
    char message[1024];
    struct text error = text_over(message, sizeof message);
    struct event_tables tables;
    if (!event_tables_compile(argv[1], &tables, &error))
        errx(2, "%s", message);
    FILE *output = fopen(argv[2], "wb");
    if (!output || fwrite(tables.bytes, 1, tables.size, output) != tables.size || fclose(output) != 0)
        err(1, "cannot write %s", argv[2]);
    free((void *)tables.bytes);
    return 0;
}
