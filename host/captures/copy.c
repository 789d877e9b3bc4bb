#include "host/captures/copy.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "lib/job/link.h"
#include "lib/profile/scan.h"
#include "lib/profile/window.h"
#include "lib/util/alloc.h"

struct copier {
    FILE *out;
    const char *report; /* empty once it is written */
    struct log_scanner scanner;
    bool is_in_run;
    uint64_t run;
    struct window window;
    struct capture_writer writer;
};

static void put(void *out, const char *bytes, size_t size)
{
    fwrite(bytes, 1, size, out);
}

/* Lines stay as they were cut, and a gap stays one. */
static void copy_line(void *context, const struct capture_line *line, uint64_t lost)
{
    struct copier *copier = context;
    struct capture_writer *writer = &copier->writer;
    if (!line) {
        capture_send_parity(writer);
        capture_skip_to(writer, (uint32_t)(writer->line - 1 + lost));
        return;
    }
    for (struct bytes records = line->records; bytes_left(&records);) {
        const uint8_t *record = records.next;
        const uint64_t type = bytes_fixed(&records, 1);
        bytes_take(&records, bytes_fixed(&records, 2));
        if (type != RECORD_OUTPUT)
            capture_raw(writer, record, (size_t)(records.next - record));
    }
    capture_flush(writer);
    if (writer->line > 1) {
        fputs(copier->report, copier->out);
        copier->report = "";
    }
}

static void end_run(struct copier *copier)
{
    if (!copier->is_in_run)
        return;
    window_flush(&copier->window, copy_line, copier);
    capture_send_parity(&copier->writer);
}

static void on_line(void *context, const struct capture_line *line)
{
    struct copier *copier = context;
    if (!line->sound || line->version != CAPTURE_VERSION)
        return;
    if (!copier->is_in_run || line->run != copier->run) {
        uint64_t identity = line->run;
        end_run(copier);
        if (getrandom(&identity, sizeof identity, 0) < 0)
            remark("the capture keeps the target's identity, as there are no random numbers");
        capture_begin(&copier->writer, put, copier->out, identity);
        window_clear(&copier->window, line->version);
        copier->is_in_run = true;
        copier->run = line->run;
    }
    window_add(&copier->window, line, copy_line, copier);
}

static void on_text(void *context, const char *text)
{
    if (!strstr(text, LINK_MARKER) && !strstr(text, PROGRESS_PREFIX))
        fprintf(((struct copier *)context)->out, "%s\r\n", text);
}

void capture_copy(FILE *out, struct mapping log, const char *report)
{
    struct copier *copier = allocate(1, sizeof *copier);
    copier->out = out;
    copier->report = report;
    copier->scanner = (struct log_scanner){.on_line = on_line, .on_text = on_text, .context = copier};
    log_scan(&copier->scanner, log.bytes, log.size);
    log_scan_finish(&copier->scanner);
    end_run(copier);
    free(copier);
}
