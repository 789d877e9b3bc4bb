#include "lib/profile/runs.h"

#include <stdlib.h>
#include <string.h>

#include "lib/base/bits.h"

#define SIZE_BYTES    2U
#define SEARCHED_RUNS 4096U /* so many can be interleaved, which is more than there can be CPUs */
#define MAX_GAP_LINES 65536U

/* False at the end. */
static bool next_line(struct bytes *lines, unsigned version, struct capture_line *line)
{
    line->version = version;
    line->size = bytes_fixed(lines, SIZE_BYTES);
    const uint8_t *bytes = bytes_take(lines, line->size);
    if (lines->overrun)
        return false;
    memcpy(line->bytes, bytes, line->size);
    return line->sound = capture_check_line(line);
}

static void keep(struct logged_run *run, const struct capture_line *line)
{
    run->lines.items =
        reserve(run->lines.items, &run->lines.capacity, run->lines.count + SIZE_BYTES + line->size, 1);
    run->lines.items[run->lines.count++] = (uint8_t)line->size;
    run->lines.items[run->lines.count++] = (uint8_t)(line->size >> 8);
    memcpy(run->lines.items + run->lines.count, line->bytes, line->size);
    run->lines.count += line->size;
}

static uint32_t crc_of(const struct capture_line *line)
{
    return (uint32_t)bytes_field(bytes_over(line->bytes, line->size), line->size - sizeof(uint32_t),
                                 sizeof(uint32_t));
}

static void add_to_run(struct logged_run *run, const struct capture_line *line)
{
    if (!capture_line_is_parity(line) && line->number < run->crcs.count + MAX_GAP_LINES) {
        const bool repeats = line->number < run->crcs.count;
        run->repeats_from = run->is_repeating ? run->repeats_from : run->lines.count;
        run->is_repeating = repeats;
        run->crcs.items =
            reserve(run->crcs.items, &run->crcs.capacity, line->number + 1, sizeof *run->crcs.items);
        run->crcs.count = max_u64(run->crcs.count, line->number + 1);
        if (!repeats)
            run->crcs.items[line->number] = crc_of(line);
    }
    keep(run, line);
}

/*
 * Lines are sent in order, so one that comes late and is no repeat is another run's. The very same run counts
 * as another too, if it begins again.
 */
static bool is_of_another_run(const struct logged_run *run, const struct capture_line *line)
{
    if (capture_line_is_parity(line) || line->number >= run->crcs.count)
        return false;
    struct bytes repeats =
        bytes_over(run->lines.items + run->repeats_from, run->lines.count - run->repeats_from);
    struct capture_line first;
    const uint32_t known = run->crcs.items[line->number];
    return (known ? known != crc_of(line) : run->version == 1) ||
           (line->number == 1 && run->crcs.count > 2 && run->is_repeating &&
            next_line(&repeats, run->version, &first) && first.number == 0);
}

/* The lines that seemed to be repeats were the new run's first. */
static struct logged_run *split(struct run_index *index, size_t number)
{
    struct logged_run *fresh = vector_add(&index->runs), *old = &index->runs.items[number];
    struct capture_line line;
    *fresh = (struct logged_run){.id = old->id, .version = old->version};
    if (!old->is_repeating)
        return fresh;
    for (struct bytes rest =
             bytes_over(old->lines.items + old->repeats_from, old->lines.count - old->repeats_from);
         next_line(&rest, old->version, &line);)
        add_to_run(fresh, &line);
    old->lines.count = old->repeats_from;
    return fresh;
}

static struct logged_run *run_of(struct run_index *index, const struct capture_line *line)
{
    for (size_t i = index->runs.count; i-- > index->runs.count - min_u64(index->runs.count, SEARCHED_RUNS);) {
        struct logged_run *run = &index->runs.items[i];
        if (run->id == line->run && run->version == line->version)
            return is_of_another_run(run, line) ? split(index, i) : run;
    }
    struct logged_run *run = vector_add(&index->runs);
    *run = (struct logged_run){.id = line->run, .version = line->version};
    return run;
}

static void on_line(void *index, const struct capture_line *line)
{
    if (line->sound)
        add_to_run(run_of(index, line), line);
}

static void on_text(void *index, const char *text)
{
    (void)index, (void)text;
}

void runs_add(struct run_index *index, const char *bytes, size_t size)
{
    index->scanner.on_line = on_line;
    index->scanner.on_text = on_text;
    index->scanner.context = index;
    log_scan(&index->scanner, bytes, size);
}

void runs_finish(struct run_index *index)
{
    log_scan_finish(&index->scanner);
}

void runs_read(const struct logged_run *run, struct capture_reader *reader)
{
    struct capture_line line;
    for (struct bytes rest = bytes_over(run->lines.items, run->lines.count);
         next_line(&rest, run->version, &line);)
        capture_read_line(reader, &line);
    capture_read_finish(reader);
}

void runs_free(struct run_index *index)
{
    for (size_t i = 0; i < index->runs.count; i++) {
        free(index->runs.items[i].lines.items);
        free(index->runs.items[i].crcs.items);
    }
    free(index->runs.items);
    *index = (struct run_index){0};
}
