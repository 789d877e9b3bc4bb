/* A capture as the host's commands use it: read from a file, filtered, and with all the names that can be
 * had. */
#pragma once

#include "lib/job/settings.h"
#include "lib/profile/read.h"

#define DEFAULT_CAPTURE "bareperf.log"

struct timed_sample {
    uint64_t time_ns, weight;
    uint32_t frame;
    uint16_t event, cpu;
};

struct capture {
    const char *path;
    struct capture_reader reader;
    struct profile *profile;
    VECTOR(struct timed_sample) samples; /* in order of time, and only if they were asked for */
};

/* NULL after complaining, which is always bad input. It lasts until the command ends. */
struct capture *capture_load(const char *path, const struct settings *settings, bool with_samples);

static inline const char *capture_input(const struct settings *settings)
{
    return settings->report.input ? settings->report.input : DEFAULT_CAPTURE;
}

/* What arrived is shown all the same, but a script must not take it for the whole. */
enum status capture_judge(const struct capture *capture);

/* The sampled event that -e names, or the first. NULL after complaining. */
const struct profile_event *capture_choose_event(const struct capture *capture,
                                                 const struct settings *settings);

/* A result that goes to a file only once it is complete, or to standard output if `path` is NULL. */
struct result_file {
    const char *path;
    FILE *stream;
};

void result_open(struct result_file *result, const char *path);
enum status result_close(struct result_file *result);
