/* Linux's tools/perf/Documentation/perf.data-file-format.txt, and perf_event_open(2) for the records. */
#include <errno.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/exports/exports.h"
#include "lib/base/bits.h"

#define PID_AND_TID           UINT64_C(0x100000001) /* both are 1 */
#define UNKNOWN_CPU           UINT32_MAX
#define HEADER_EVENT_DESC     12
#define RECORD_FINISHED_ROUND 68U
#define ROUND_SAMPLES         4096U /* so that perf need not hold more than that to sort them */
/* perf knows no marks, so those become functions of an image of their own. It takes high addresses for a
 * kernel's. */
#define MARKS_BASE     UINT64_C(0x7FFFFFFF0000)
#define TRUNCATED_MARK (MARKS_BASE + 16)
#define SKIPPED_MARK   (MARKS_BASE + 32)
#define INFERRED_MARK  (MARKS_BASE + 48)
#define PAGE           4096U

struct perf_file_section {
    uint64_t offset, size;
};

struct perf_file_header {
    char magic[8];
    uint64_t size, attribute_size;
    struct perf_file_section attributes, data, unused;
    uint64_t features[4];
};

/* A perf_event_attr of the oldest size that has all we need, since perf refuses a newer size than its own. */
struct attribute {
    uint8_t bytes[PERF_ATTR_SIZE_VER3];
};

struct perf_writer {
    FILE *out;
    const struct profile *profile;
    const struct profile_event *only;
    char *folder;
    VECTOR(unsigned) events;
};

static void put_words(FILE *out, const uint64_t *words, size_t count)
{
    fwrite(words, sizeof *words, count, out);
}

static size_t padded_size(const char *text)
{
    return align_up(strlen(text) + 1, 8);
}

static void put_text(FILE *out, const char *text)
{
    fputs(text, out);
    fwrite(&(uint64_t){0}, 1, padded_size(text) - strlen(text), out);
}

/* A record of `count` 64-bit words, followed by `text` unless that is NULL. */
static void put_record(FILE *out, uint32_t type, const uint64_t *words, size_t count, const char *text)
{
    size_t size = sizeof(struct perf_event_header) + count * sizeof *words + (text ? padded_size(text) : 0);
    fwrite(&(struct perf_event_header){type, PERF_RECORD_MISC_USER, (uint16_t)size},
           sizeof(struct perf_event_header), 1, out);
    put_words(out, words, count);
    if (text)
        put_text(out, text);
}

static struct attribute attribute_of(const struct perf_writer *writer, unsigned event)
{
    const struct event_record *record = &writer->profile->events[event].record;
    struct attribute attribute;
    struct perf_event_attr whole = {
        .type = record->flags & EVENT_CLOCK ? PERF_TYPE_SOFTWARE : PERF_TYPE_RAW,
        .size = sizeof attribute,
        .config = record->flags & EVENT_CLOCK ? PERF_COUNT_SW_CPU_CLOCK : event,
        .sample_period = record->last_period,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
                       PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN,
        .exclude_kernel = true,
    };
    memcpy(&attribute, &whole, sizeof attribute);
    return attribute;
}

/*
 * Writes an image's symbol file and its MMAP record. perf shows the file's name, and two images may share a
 * name, so each gets a folder of its own.
 */
static enum status map_image(const struct perf_writer *writer, size_t number, const char *name,
                             struct symbols symbols, uint64_t base, uint64_t size)
{
    char *folder = format_string("%s/%zu", writer->folder, number);
    char *path = format_string("%s/%s%.200s", folder, *name && *name != '.' ? "" : "_", name);
    for (char *slash; (slash = strchr(path + strlen(folder) + 1, '/'));)
        *slash = '_';
    mkdir(folder, 0777);

    struct result_file file;
    result_open(&file, path);
    export_symbol_file(file.stream, symbols, base, size);
    enum status status = result_close(&file);
    put_record(writer->out, PERF_RECORD_MMAP, (uint64_t[]){PID_AND_TID, base, size, 0}, 4, path);
    free(folder);
    free(path);
    return status;
}

static enum status map_images(const struct perf_writer *writer)
{
    const struct profile *profile = writer->profile;
    const struct symbol *symbols = profile->symbols.items;
    enum status status = STATUS_OK;
    for (size_t i = 0; status == STATUS_OK && i < profile->images.count; i++)
        status = map_image(writer, i, profile->images.items[i].name, profile_symbols(profile),
                           profile->images.items[i].base, profile->images.items[i].size);

    /* Named code outside any image: a kernel's, or inlined functions. perf ignores a symbol at offset 0. */
    for (size_t first = 0, last; status == STATUS_OK && first < profile->symbols.count; first = last + 1) {
        last = first;
        if (profile_image(profile, symbols[first].address))
            continue;
        while (last + 1 < profile->symbols.count && !profile_image(profile, symbols[last + 1].address) &&
               symbols[last + 1].address - symbols[first].address < INT32_MAX)
            last++;
        uint64_t base = symbols[first].address - min_u64(symbols[first].address, PAGE);
        status = map_image(writer, profile->images.count + first, "code", profile_symbols(profile), base,
                           symbols[last].address + symbols[last].size - base);
    }
    struct symbol marks[] = {{.address = TRUNCATED_MARK, .size = 1, .name = "[truncated]"},
                             {.address = SKIPPED_MARK, .size = 1, .name = "[unknown]"},
                             {.address = INFERRED_MARK, .size = 1, .name = "[inferred]"}};
    return status != STATUS_OK ? status
                               : map_image(writer, profile->images.count + profile->symbols.count, "marks",
                                           (struct symbols){marks, LENGTH(marks)}, MARKS_BASE, PAGE);
}

static void put_samples(const struct perf_writer *writer, const struct capture *capture)
{
    const struct frame *frames = writer->profile->frames.items;
    const bool by_thread = writer->profile->part_kind == PART_THREAD;
    uint64_t words[8 + 2 * CAPTURE_MAX_DEPTH];
    for (size_t i = 0; i < capture->samples.count; i++) {
        const struct sample_record *sample = &capture->samples.items[i];
        if (writer->only && writer->only != &writer->profile->events[sample->event])
            continue;
        uint64_t head[] = {sample->event + 1U,
                           frames[sample->frame].address,
                           by_thread ? (uint64_t)sample->cpu << 32 | (uint32_t)PID_AND_TID : PID_AND_TID,
                           sample->time_ns,
                           by_thread ? UNKNOWN_CPU : sample->cpu,
                           sample->weight,
                           0, /* the length of the call chain, set below */
                           PERF_CONTEXT_USER};
        size_t count = LENGTH(head);
        memcpy(words, head, sizeof head);
        for (uint32_t frame = sample->frame; frame && count + 1 < LENGTH(words);
             frame = frames[frame].caller) {
            const uint64_t address = frames[frame].address;
            words[count++] = address == TRUNCATED_ADDRESS ? TRUNCATED_MARK
                             : address == SKIPPED_ADDRESS ? SKIPPED_MARK
                                                          : address;
            if (frames[frame].inferred && frames[frame].caller)
                words[count++] = INFERRED_MARK;
        }
        words[LENGTH(head) - 2] = count - LENGTH(head) + 1;
        put_record(writer->out, PERF_RECORD_SAMPLE, words, count, NULL);
        if (i % ROUND_SAMPLES == 0)
            put_record(writer->out, RECORD_FINISHED_ROUND, words, 0, NULL);
    }
}

static void put_event_names(const struct perf_writer *writer)
{
    fwrite((uint32_t[]){(uint32_t)writer->events.count, sizeof(struct attribute)}, sizeof(uint32_t), 2,
           writer->out);
    for (size_t i = 0; i < writer->events.count; i++) {
        unsigned event = writer->events.items[i];
        const struct event_record *record = &writer->profile->events[event].record;
        struct attribute attribute = attribute_of(writer, event);
        char *name = format_string("%s%s", record->name, record->flags & EVENT_MODELLED ? "(modelled)" : "");
        fwrite(&attribute, sizeof attribute, 1, writer->out);
        fwrite((uint32_t[]){1, (uint32_t)padded_size(name)}, sizeof(uint32_t), 2, writer->out);
        put_text(writer->out, name);
        put_words(writer->out, &(uint64_t){event + 1U}, 1);
        free(name);
    }
}

static uint64_t position(const struct perf_writer *writer)
{
    return (uint64_t)ftell(writer->out);
}

/* Writes placeholders for `header` and `names`. The caller overwrites them once they are known. */
static enum status put_file(const struct perf_writer *writer, const struct capture *capture,
                            struct perf_file_header *header, struct perf_file_section *names)
{
    fwrite(header, sizeof *header, 1, writer->out);
    for (size_t i = 0; i < writer->events.count; i++)
        put_words(writer->out, &(uint64_t){writer->events.items[i] + 1U}, 1);
    header->attributes =
        (struct perf_file_section){position(writer), writer->events.count * header->attribute_size};
    for (size_t i = 0; i < writer->events.count; i++) {
        struct attribute attribute = attribute_of(writer, writer->events.items[i]);
        fwrite(&attribute, sizeof attribute, 1, writer->out);
        put_words(writer->out, (uint64_t[]){sizeof *header + i * sizeof(uint64_t), sizeof(uint64_t)}, 2);
    }

    header->data.offset = position(writer);
    put_record(writer->out, PERF_RECORD_COMM, &(uint64_t){PID_AND_TID}, 1, "bareperf");
    enum status status = map_images(writer);
    put_samples(writer, capture);
    header->data.size = position(writer) - header->data.offset;

    fwrite(names, sizeof *names, 1, writer->out);
    names->offset = position(writer);
    put_event_names(writer);
    names->size = position(writer) - names->offset;
    return status;
}

enum status export_perf(const char *path, const struct capture *capture, const struct profile_event *only)
{
    struct perf_writer writer = {.profile = capture->profile, .only = only};
    for (unsigned event = 0; event < writer.profile->event_count; event++)
        if (only ? only == &writer.profile->events[event]
                 : profile_event_is_sampled(&writer.profile->events[event]))
            *vector_add(&writer.events) = event;
    if (!writer.events.count)
        return fail(STATUS_BAD_INPUT, "%s has no samples", capture->path);

    char *folder = format_string("%s.symbols", path);
    mkdir(folder, 0777);
    writer.folder = realpath(folder, NULL);
    enum status status =
        writer.folder ? STATUS_OK : fail(STATUS_FAILED, "cannot make %s: %s", folder, strerror(errno));
    if (writer.folder) {
        struct perf_file_header header = {.magic = "PERFILE2",
                                          .size = sizeof header,
                                          .attribute_size =
                                              sizeof(struct attribute) + sizeof(struct perf_file_section),
                                          .features = {BIT64(HEADER_EVENT_DESC)}};
        struct perf_file_section names = {0};
        struct result_file file;
        result_open(&file, path);
        writer.out = file.stream;
        status = put_file(&writer, capture, &header, &names);
        fseek(file.stream, (long)(header.data.offset + header.data.size), SEEK_SET);
        fwrite(&names, sizeof names, 1, file.stream);
        fseek(file.stream, 0, SEEK_SET);
        fwrite(&header, sizeof header, 1, file.stream);
        status = result_close(&file) == STATUS_OK ? status : STATUS_FAILED;
    }
    if (status == STATUS_OK)
        remark("wrote %s, and the names that it refers to in %s", path, folder);
    free(writer.events.items);
    free(writer.folder);
    free(folder);
    return status;
}
