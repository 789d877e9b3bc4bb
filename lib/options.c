#include "lib/options.h"

#include <limits.h>

#include "lib/bits.h"

#define HOST   SIDE_HOST
#define TARGET SIDE_TARGET
#define BOTH   (SIDE_HOST | SIDE_TARGET)

#define INFO   (1U << COMMAND_INFO)
#define LIST   (1U << COMMAND_LIST)
#define ENCODE (1U << COMMAND_ENCODE)
#define VERIFY (1U << COMMAND_VERIFY)
#define STAT   (1U << COMMAND_STAT)
#define RECORD (1U << COMMAND_RECORD)
#define REPORT (1U << COMMAND_REPORT)
#define EXPORT (1U << COMMAND_EXPORT)
#define RUNS   (STAT | RECORD)
#define BOOTS  (INFO | LIST | ENCODE | VERIFY | RUNS)

#define FLAG(field)               OPTION_FLAG, offsetof(struct settings, field), 0, 0
#define TEXT(field)               OPTION_TEXT, offsetof(struct settings, field), 0, 0
#define TEXTS(field)              OPTION_TEXTS, offsetof(struct settings, field), 0, 0
#define NUMBER(field, low, high)  OPTION_NUMBER, offsetof(struct settings, field), low, high
#define SIZE(field, low, high)    OPTION_SIZE, offsetof(struct settings, field), low, high
#define SECONDS(field, low, high) OPTION_SECONDS, offsetof(struct settings, field), low, high

const struct command_spec command_specs[] = {
    [COMMAND_INFO] = {"info", "", "describe the PMU, who owns its registers, and the machine", BOTH, 0, 0},
    [COMMAND_LIST] = {"list", "[PATTERN]", "list or search the events", BOTH, 0, 1},
    [COMMAND_ENCODE] = {"encode", "EVENT...", "show what each event writes to the PMU", BOTH, 1, UINT_MAX},
    [COMMAND_VERIFY] = {"verify", "", "check the PMU and its events against known answers", BOTH, 0, 0},
    [COMMAND_STAT] = {"stat", "PROGRAM [ARG...]", "count events while a program runs", BOTH, 1, UINT_MAX},
    [COMMAND_RECORD] = {"record", "PROGRAM [ARG...]", "sample a program and show where it spends events",
                        BOTH, 1, UINT_MAX},
    [COMMAND_REPORT] = {"report", "", "show the profile in a capture", HOST, 0, 0},
    [COMMAND_EXPORT] = {"export", "", "convert a capture for other tools", HOST, 0, 0},
};

/* clang-format off */
const struct option_spec option_specs[] = {
    {'e', "event", "EVENTS", "events as perf spells them, with commas between; may be repeated", RUNS, BOTH, TEXTS(events)},
    {'e', "event", "EVENTS", "show how these respond to each benchmark instead", VERIFY, BOTH, TEXTS(events)},
    {'e', "event", "EVENT", "the sampled event to take (default: the first)", EXPORT, HOST, TEXTS(events)},
    {'c', "count", "PERIOD", "mean events a sample; nanoseconds for cpu-clock", RECORD, BOTH, NUMBER(period, 1, BIT64(39) - 1)},
    {'F', "freq", "HZ", "samples a second (default: 4000)", RECORD, BOTH, NUMBER(frequency, 1, 100000)},
    {'g', "stacks", NULL, "record each sample's callers", RECORD, BOTH, FLAG(stacks)},
    {0, "ring", "SIZE", "memory for samples (default: 16M); a full ring is thinned", RECORD, BOTH, SIZE(ring_bytes, BIT64(17), BIT64(30))},
    {0, "seed", "N", "seed of the period's jitter (default: 0)", RUNS, BOTH, NUMBER(seed, 0, UINT64_MAX)},
    {'r', "repeat", "N", "run N times, and show the mean and its spread", STAT, BOTH, NUMBER(repeat, 1, 100000)},
    {0, "passes", NULL, "rerun the program rather than share counters, for exact counts", STAT, BOTH, FLAG(passes)},
    {'x', "field-separator", "SEP", "print perf's columns, with SEP between", STAT, BOTH, TEXT(separator)},
    {'j', "json", NULL, "print JSON", INFO | STAT, BOTH, FLAG(json)},
    {'i', "input", "FILE", "the capture, or - for standard input (default: bareperf.log)", REPORT | EXPORT, HOST, TEXT(input)},
    {'o', "output", "FILE", "the capture (default: bareperf.log); the one before it is kept as FILE.old", RECORD, HOST, TEXT(output)},
    {'o', "output", "FILE", "write the result here", STAT | EXPORT, HOST, TEXT(output)},
    {'s', "sort", "KEYS", "one histogram, by any of image,symbol,address,line", REPORT, HOST, TEXT(sort)},
    {'n', "rows", "N", "rows in a histogram (default: a screenful; report shows every function)", RECORD | REPORT, BOTH, NUMBER(rows, 1, UINT32_MAX)},
    {0, "symbols", "ELF", "name addresses from this file, as for a kernel's capture", REPORT | EXPORT, HOST, TEXT(symbols)},
    {0, "format", "FORMAT", "folded: one line a stack, for flame graphs", EXPORT, HOST, TEXT(format)},
    {0, "cflags", "FLAGS", "compiler flags, after -O2 -g and frame pointers", RUNS, HOST, TEXT(cflags)},
    {'C', "cpu", "N", "use this CPU, and its core type's PMU (default: 0)", BOOTS, BOTH, NUMBER(cpu, 0, 511)},
    {0, "cpuid", "FILE", "decode the output of `cpuid -r`, and start no target", INFO, HOST, TEXT(cpuid_file)},
    {0, "events", "DIR", "vendor event names from perf's tree or Intel's perfmon repository", LIST | ENCODE | VERIFY | RUNS, HOST, TEXT(events_directory)},
    {0, "target", "TARGET", "auto, kvm, vpmu or tcg (default: $BAREPERF_TARGET, else auto)", BOOTS, HOST, TEXT(target)},
    {0, "model", "MODEL", "the processor, such as zen4 or GenuineIntel-6-55-4", BOOTS, HOST, TEXT(model)},
    {0, "smp", "N", "the guest's CPUs (default: 1, or one of each core type)", BOOTS, HOST, NUMBER(smp, 1, 255)},
    {0, "memory", "SIZE", "the guest's memory (default: 1G)", BOOTS, HOST, SIZE(memory_bytes, BIT64(27), BIT64(40))},
    {0, "timeout", "SECONDS", "give up after this long (default: 120 from the host)", BOOTS, BOTH, SECONDS(timeout_ms, 1, 1000000000)},
    {0, "cpu-flags", "FLAGS", "more for QEMU's -cpu, such as x2apic=off", BOOTS, HOST, TEXT(cpu_flags)},
    {0, "qemu-arg", "ARG", "one more argument for QEMU; may be repeated", BOOTS, HOST, TEXTS(qemu_arguments)},
    {0, "link", NULL, NULL, BOOTS, TARGET, FLAG(link)},
    {0, "exact-only", NULL, NULL, BOOTS, TARGET, FLAG(exact_only)},
};
/* clang-format on */
