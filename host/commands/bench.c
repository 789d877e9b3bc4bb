/* `bench`: assembles every point of the sweep, checks the files, and sends it all as one job. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/bench/assemble.h"
#include "host/bench/shorthand.h"
#include "host/commands/commands.h"
#include "host/commands/tables.h"
#include "host/events/text_file.h"
#include "host/system/outputs.h"
#include "host/system/process.h"
#include "host/targets/target.h"
#include "lib/base/bits.h"
#include "lib/job/link.h"
#include "lib/job/nanobench_files.h"

/* What open_memstream() fills in. */
struct memstream {
    char *bytes;
    size_t size;
};

/* Writes the size and the bytes of a file of machine code. A NULL `path` gives an empty part. */
static enum status copy_code(FILE *out, const char *path)
{
    FILE *in = path ? fopen(path, "re") : NULL;
    uint8_t *bytes = allocate(in ? MAX_SNIPPET_BYTES + 1 : 0, 1);
    uint64_t size = in ? fread(bytes, 1, MAX_SNIPPET_BYTES + 1, in) : 0;
    enum status status = STATUS_OK;
    if (size > MAX_SNIPPET_BYTES)
        status = fail(STATUS_BAD_INPUT, "cannot read %s: it is over 16 MiB", path);
    else if (path && (!in || ferror(in)))
        status = fail(STATUS_BAD_INPUT, "cannot read %s: %s", path, strerror(errno));
    fwrite(&size, sizeof size, 1, out);
    fwrite(bytes, 1, size, out);
    free(bytes);
    if (in)
        fclose(in);
    return status;
}

static enum status build_part(struct memstream *part, const char *snippet, const char *path,
                              const char *variable, uint64_t value)
{
    free(part->bytes);
    FILE *out = open_memstream(&part->bytes, &part->size);
    char *text = NULL;
    enum status status = snippet ? shorthand_expand(&text, snippet, variable, value) : copy_code(out, path);
    if (snippet && status == STATUS_OK)
        status = assemble_snippet(out, text, snippet);
    free(text);
    fclose(out);
    return status;
}

/* A part that does not use the sweep's variable is built only once. */
static enum status build_points(FILE *out, const struct bench_settings *bench, const struct sweep *sweep)
{
    struct memstream parts[PART_COUNT] = {0};
    enum status status = STATUS_OK;
    bool variable_is_unused = *sweep->variable;

    for (size_t i = 0; status == STATUS_OK && i < sweep->values.count; i++) {
        fwrite(&sweep->values.items[i], sizeof(uint64_t), 1, out);
        for (enum snippet_part part = 0; status == STATUS_OK && part < PART_COUNT; part++) {
            const char *snippet = bench->assembly[part];
            bool has_variable = *sweep->variable && snippet && strstr(snippet, sweep->variable);
            variable_is_unused &= !has_variable;
            if (i == 0 || has_variable)
                status = build_part(&parts[part], snippet, bench->code[part], sweep->variable,
                                    sweep->values.items[i]);
            fwrite(parts[part].bytes, 1, parts[part].size, out);
        }
        if (status == STATUS_OK && variable_is_unused)
            status = fail(STATUS_BAD_INPUT, "no snippet has %s in it", sweep->variable);
        if (status == STATUS_OK && ftell(out) > (long)LINK_MAX_JOB_BYTES)
            status =
                fail(STATUS_BAD_INPUT, "the sweep over %s makes more than 256 MiB of code", sweep->variable);
    }
    for (enum snippet_part part = 0; part < PART_COUNT; part++)
        free(parts[part].bytes);
    return status;
}

static enum status attach_snippets(struct job *job)
{
    const struct bench_settings *bench = &job->settings->bench;
    struct sweep sweep = {0};
    struct memstream file = {0};
    for (enum snippet_part part = 0; part < PART_COUNT; part++)
        if (bench->assembly[part] && bench->code[part])
            return fail(STATUS_BAD_INPUT, "the %s is given both as assembly and as a file", part_name(part));

    FILE *out = open_memstream(&file.bytes, &file.size);
    enum status status = sweep_parse(&sweep, bench->sweep);
    if (status == STATUS_OK)
        status = build_points(out, bench, &sweep);
    fclose(out);
    if (status == STATUS_OK)
        job_attach(&job->attached, FILE_SNIPPETS, memory_file(file.bytes, file.size));
    free(file.bytes);
    free(sweep.values.items);
    return status;
}

/* The target parses the file again. Parsing it here reports mistakes before a target is started. */
static enum status attach_entries(struct job *job, const char *name, const char *path,
                                  nanobench_parser *parse)
{
    if (!path)
        return STATUS_OK;
    char message[1024];
    struct text error = text_over(message, sizeof message);
    char *text = text_file_read(path, &error);
    if (!text)
        return fail(STATUS_BAD_INPUT, "%s", message);

    file_entries entries = {0};
    enum status status = parse(&entries, text, strlen(text), path);
    for (size_t i = 0; status == STATUS_OK && i < entries.count; i++)
        if (*entries.items[i].unknown)
            remark("%s, line %u: unknown modifier '%s'", path, entries.items[i].line,
                   entries.items[i].unknown);
    if (status == STATUS_OK)
        job_attach(&job->attached, name, memory_file(text, strlen(text)));
    free(entries.items);
    free(text);
    return status;
}

enum status command_bench(const struct settings *settings)
{
    struct settings forwarded = *settings;
    const struct bench_settings *bench = &settings->bench;
    struct job job = {.settings = &forwarded, .results = stdout};
    struct memstream svg = {0};

    signals_catch();
    const char *inputs[PART_COUNT + 3] = {0}, **input = inputs;
    const char *paths[] = {bench->code[0], bench->code[1],    bench->code[2],
                           bench->code[3], bench->event_file, bench->msr_file};
    for (size_t i = 0; i < LENGTH(paths); i++)
        if (paths[i])
            *input++ = paths[i];
    if ((bench->svg && check_output(bench->svg, inputs) != STATUS_OK) || attach_snippets(&job) != STATUS_OK ||
        attach_entries(&job, FILE_CONFIG, bench->event_file, nanobench_parse_events) != STATUS_OK ||
        attach_entries(&job, FILE_MSRS, bench->msr_file, nanobench_parse_msrs) != STATUS_OK ||
        tables_for_target(settings, &job.events_file) != STATUS_OK)
        return STATUS_BAD_INPUT;

    forwarded.bench.send_svg = bench->svg;
    job.svg = open_memstream(&svg.bytes, &svg.size);
    enum status status = job_deliver(&job);
    fclose(job.svg);
    if (status == STATUS_OK && bench->svg)
        status = save_file(bench->svg, (struct mapping){svg.bytes, svg.size}, false);
    free(svg.bytes);
    return status;
}
