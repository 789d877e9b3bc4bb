#include <string.h>

#include "pmu/show/print.h"
#include "pmu/show/show.h"

void show_encoding(FILE *out, const struct event *event)
{
    if (event->unsupported && !event->config)
        fputs("<not supported>", out);
    else
        fprintf(out, "config=0x%lx config1=0x%lx usr=%d os=%d", event->config, event->config1, event->usr,
                event->os);

    const char *obstacle = event->unsupported ? event->unsupported : event->refusal;
    if (obstacle) {
        fputs(" # cannot count ", out);
        print_plain(out, event->name, strlen(event->name));
        fprintf(out, ": %s", obstacle);
    } else if (event->role == ROLE_CLOCK) {
        fputs(" # the clock, which needs no counter", out);
    }
    fputc('\n', out);
}
