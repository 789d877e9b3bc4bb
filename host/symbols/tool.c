#include "host/symbols/tool.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/system/files.h"

bool tool_run(arguments *command, const char *input, bool quiet, FILE **output)
{
    const int in = memory_file(input, strlen(input)), out = memory_file(NULL, 0), log = memory_file(NULL, 0);
    unsetenv("DEBUGINFOD_URLS"); /* or LLVM's tools might send build IDs to a server */
    bool succeeded = process_run(command, in, out, quiet ? log : STDERR_FILENO);
    arguments_free(command);
    close(in);
    close(log);
    *output = fdopen(out, "r");
    rewind(*output);
    return succeeded;
}
