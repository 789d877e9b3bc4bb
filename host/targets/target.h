/* Running a job on a target. */
#pragma once

#include "host/program/program.h"
#include "host/system/process.h"
#include "lib/job/settings.h"
#include "lib/profile/read.h"

enum target {
    TARGET_KVM,
    TARGET_VPMU,
    TARGET_TCG,
    TARGET_COUNT,
};

/* File descriptors, which may be one and the same. */
struct line {
    int from_target, to_target;
};

struct job_files {
    struct job_file {
        const char *name;
        int file;
    } items[8];
    unsigned count;
};

struct job {
    const struct settings *settings;
    struct built_program *program; /* NULL if the command runs none */
    int events_file;               /* -1 for the tables that the image has */
    struct job_files attached;     /* any others */
    FILE *svg;                     /* takes a plot, if the target sends one */
    FILE *tree;                    /* takes what a Linux program has left behind */
    FILE *results;                 /* takes what the target prints, but for its messages */

    /* If set, it adds the firmware and what to boot, and runs QEMU, in place of local_run(). */
    enum status (*boot)(arguments *command, struct job *job, enum target target);

    /* Filled in by the run. */
    enum target target; /* of a boot */
    int log;            /* the serial log, in a memory file */
    off_t log_read;     /* how much of it job_read_log() has read */
    bool started;       /* bareperf.efi answered */
    bool has_results;   /* the log holds counts or samples */
};

/* Runs it on the target that the settings name, or the best that works. */
enum status target_run(struct job *job);

/* Runs it, or puts it on a stick if its command came after `image`. */
enum status job_deliver(struct job *job);

/* Does nothing if `file` is -1. */
void job_attach(struct job_files *files, const char *name, int file);

/* All of the job's files, with the command line that `settings` makes. */
enum status job_collect_files(struct job_files *files, const struct job *job,
                              const struct settings *settings);

/* The program is compiled while the target starts. This waits for it, and can be called again. */
enum status job_finish_build(const struct job *job);

/* Gives `reader` what is new in the log, and returns whether there was any. */
bool job_read_log(struct job *job, struct capture_reader *reader);

/* Prints a line of the target's safely: a message of ours to stderr, and any other to `results` unless NULL.
 */
void job_show_line(const char *line, FILE *results);
