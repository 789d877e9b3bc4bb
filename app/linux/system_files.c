/* proc(5), and Linux's Documentation/admin-guide/cputopology.rst. */
#include "app/linux/system_files.h"

#include <stdlib.h>
#include <string.h>

#include "app/linux/contents.h"
#include "app/linux/memory.h"
#include "app/linux/pages.h"
#include "app/linux/process_files.h"
#include "arch/x86/cpu_facts.h"
#include "arch/x86/tsc.h"
#include "runtime/machine.h"

#define CPU_FOLDER "sys/devices/system/cpu"

/* ---- What they say ---- */

static struct topology topology;

static uint32_t apic_id(unsigned cpu)
{
    return machine.smp.cpus[cpu]->apic.id;
}

/* Prints those of `set` whose APIC IDs agree with that of `cpu` above `shift`, as "0-3,8". */
static void print_cpus(FILE *out, const struct cpu_set *set, unsigned cpu, unsigned shift)
{
    const char *separator = "";
    for (unsigned first = 0, end; first < machine.smp.count; first = end + 1) {
        for (end = first; end < machine.smp.count && cpu_set_has(set, end) &&
                          (uint64_t)(apic_id(end) ^ apic_id(cpu)) >> shift == 0;)
            end++;
        if (end > first)
            fprintf(out, "%s%u", separator, first);
        if (end > first + 1)
            fprintf(out, "-%u", end - 1);
        separator = end > first ? "," : separator;
    }
    fputc('\n', out);
}

static unsigned count_siblings(unsigned cpu, bool only_cores)
{
    unsigned count = 0;
    for (unsigned other = 0; other < machine.smp.count; other++) {
        bool is_first = cpu_set_has(&process.cpus, other);
        for (unsigned earlier = 0; only_cores && is_first && earlier < other; earlier++)
            is_first = !cpu_set_has(&process.cpus, earlier) ||
                       (apic_id(earlier) ^ apic_id(other)) >> topology.core_shift;
        count += is_first && !((apic_id(other) ^ apic_id(cpu)) >> topology.package_shift);
    }
    return count;
}

static uint32_t core_id(unsigned cpu)
{
    return (uint32_t)(apic_id(cpu) & low_bits(topology.package_shift)) >> topology.core_shift;
}

static void print_cpuinfo(FILE *out, unsigned unused)
{
    const struct cpu_id *id = &session_pmu(process.run->workers->session)->cpu;
    char name[CPU_NAME_SIZE], flags[CPU_FLAGS_SIZE];
    (void)unused;
    cpu_facts_name(name);
    cpu_facts_flags(flags);
    for (unsigned cpu = 0; cpu < machine.smp.count; cpu++)
        if (cpu_set_has(&process.cpus, cpu))
            fprintf(
                out,
                "processor\t: %u\nvendor_id\t: %s\ncpu family\t: %u\nmodel\t\t: %u\nmodel name\t: %s\n"
                "stepping\t: %u\ncpu MHz\t\t: %lu.%03lu\nphysical id\t: %u\nsiblings\t: %u\ncore id\t\t: %u\n"
                "cpu cores\t: %u\napicid\t\t: %u\nflags\t\t:%s\n\n",
                cpu, id->vendor_name, id->family, id->model, name, id->stepping, tsc_hz() / 1000000,
                tsc_hz() / 1000 % 1000, apic_id(cpu) >> topology.package_shift, count_siblings(cpu, false),
                core_id(cpu), count_siblings(cpu, true), apic_id(cpu), flags);
}

static void print_meminfo(FILE *out, unsigned unused)
{
    (void)unused;
    fprintf(out, "MemTotal:       %8lu kB\nMemFree:        %8lu kB\nMemAvailable:   %8lu kB\n",
            pages_total_bytes() >> 10, pages_free_bytes() >> 10, pages_free_bytes() >> 10);
}

static void print_maps(FILE *out, unsigned unused)
{
    char path[TREE_MAX_PATH_BYTES];
    (void)unused;
    for (const struct area *area = memory_area_from(0); area; area = memory_area_from(area->end)) {
        const char *name = area->node && node_path(area->node, path)                  ? path
                           : area->end == layout.stack_end                            ? "[stack]"
                           : area->start < layout.heap_end && area->end > layout.heap ? "[heap]"
                                                                                      : "";
        const int width =
            fprintf(out, "%08lx-%08lx %c%c%c%c %08lx 00:%02x %lu ", area->start, area->end,
                    area->protection & PROT_READ ? 'r' : '-', area->protection & PROT_WRITE ? 'w' : '-',
                    area->protection & PROT_EXEC ? 'x' : '-', area->is_shared ? 's' : 'p',
                    area->node ? area->offset : 0, area->node != NULL, area->node ? area->node->number : 0);
        fprintf(out, "%*s%s\n", *name && width < 73 ? 73 - width : 0, "", name);
    }
}

static uint64_t mapped_bytes(void)
{
    uint64_t sum = 0;
    for (const struct area *area = memory_area_from(0); area; area = memory_area_from(area->end))
        sum += area->end - area->start;
    return sum;
}

static void print_status(FILE *out, unsigned unused)
{
    unsigned threads = 0;
    (void)unused;
    for (const struct task *task = process.tasks; task; task = task->next)
        threads++;
    fprintf(out,
            "Name:\t%s\nPid:\t%d\nVmSize:\t%8lu kB\nVmHWM:\t%8lu kB\nVmRSS:\t%8lu "
            "kB\nThreads:\t%u\nCpus_allowed_list:\t",
            process.tasks->name, PROCESS_ID, mapped_bytes() >> 10, memory_peak_bytes() >> 10,
            memory_resident_bytes() >> 10, threads);
    print_cpus(out, &process.tasks->allowed, 0, 32);
}

static void print_cmdline(FILE *out, unsigned unused)
{
    (void)unused;
    for (char **argument = process.run->arguments; *argument; argument++)
        fwrite(*argument, 1, strlen(*argument) + 1, out);
}

/* The CPUs that the program was not given stay halted. */
static void print_online(FILE *out, unsigned cpu)
{
    print_cpus(out, &process.cpus, cpu, 32);
}

static void print_possible(FILE *out, unsigned unused)
{
    (void)unused;
    fprintf(out, machine.smp.count > 1 ? "0-%u\n" : "%u\n", machine.smp.count - 1);
}

static void print_core_id(FILE *out, unsigned cpu)
{
    fprintf(out, "%u\n", core_id(cpu));
}

static void print_package_id(FILE *out, unsigned cpu)
{
    fprintf(out, "%u\n", apic_id(cpu) >> topology.package_shift);
}

static void print_core_cpus(FILE *out, unsigned cpu)
{
    print_cpus(out, &process.cpus, cpu, topology.core_shift);
}

static void print_package_cpus(FILE *out, unsigned cpu)
{
    print_cpus(out, &process.cpus, cpu, topology.package_shift);
}

struct inode *system_file_generate(const struct inode *node)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    node->generate(out, node->subject);
    struct inode *file = fclose(out) == 0 ? node_create(NODE_FILE, node->mode) : NULL;
    for (size_t done = 0; file && done < size; done += PAGE_BYTES) {
        char *page = contents_page(file, done);
        if (page) {
            memcpy(page, text + done, min_u64(size - done, PAGE_BYTES));
            file->size = min_u64(size, done + PAGE_BYTES);
        } else {
            node_hold(file);
            node_release(file);
            file = NULL;
        }
    }
    if (file) {
        file->subject = node->subject;
        file->is_thread_name = node->is_thread_name;
    }
    free(text);
    return file;
}

/* ---- Where they are ---- */

/* Makes the folders on the way. What the host has sent under that name stands. NULL if memory is short. */
static struct inode *add_at(const char *path, struct inode *node)
{
    struct inode *folder = file_system.root;
    char name[MAX_NAME_BYTES];
    for (size_t length; node; path += length + 1) {
        length = strcspn(path, "/");
        *(char *)mempcpy(name, path, length) = '\0';
        struct inode *next = folder_find(folder, name);
        if (!next) {
            next = path[length] ? node_create(NODE_FOLDER, 0755) : node;
            if (!next || !folder_add(folder, name, next))
                return NULL;
            next->is_ours = true;
            next->is_kernels =
                folder->is_kernels ||
                (folder == file_system.root &&
                 (strcmp(name, "proc") == 0 || strcmp(name, "sys") == 0 || strcmp(name, "dev") == 0));
            next->is_partial = next->kind == NODE_FOLDER && (folder->is_partial || next->is_kernels);
        }
        if (!path[length] || next->kind != NODE_FOLDER)
            return next;
        folder = next;
    }
    return NULL;
}

static bool add_generated(const char *path, void (*generate)(FILE *, unsigned), unsigned cpu)
{
    struct inode *node = add_at(path, node_create(NODE_GENERATED, 0444));
    if (node) {
        node->generate = generate;
        node->subject = cpu;
    }
    return node;
}

struct generated {
    const char *path;
    void (*generate)(FILE *out, unsigned cpu);
};

static bool add_cpu(unsigned cpu)
{
    static const struct generated files[] = {{"core_id", print_core_id},
                                             {"physical_package_id", print_package_id},
                                             {"thread_siblings_list", print_core_cpus},
                                             {"core_siblings_list", print_package_cpus}};
    bool added = true;
    for (size_t i = 0; added && i < LENGTH(files); i++) {
        char path[MAX_NAME_BYTES];
        snprintf(path, sizeof path, CPU_FOLDER "/cpu%u/topology/%s", cpu, files[i].path);
        added = add_generated(path, files[i].generate, cpu);
    }
    return added;
}

bool system_files_add(void)
{
    static const struct {
        const char *path;
        enum node_kind kind;
        unsigned stream;
    } fixed[] = {
        {"dev/null", NODE_NULL, 0},     {"dev/zero", NODE_ZERO, 0},      {"dev/full", NODE_FULL, 0},
        {"dev/random", NODE_RANDOM, 0}, {"dev/urandom", NODE_RANDOM, 0}, {"dev/stdin", NODE_STREAM, 0},
        {"dev/stdout", NODE_STREAM, 1}, {"dev/stderr", NODE_STREAM, 2},  {"dev/shm", NODE_FOLDER, 0},
        {"tmp", NODE_FOLDER, 0},        {"var/tmp", NODE_FOLDER, 0},
    };
    static const struct generated generated[] = {
        {"proc/cpuinfo", print_cpuinfo},          {"proc/meminfo", print_meminfo},
        {"proc/self/maps", print_maps},           {"proc/self/status", print_status},
        {"proc/self/cmdline", print_cmdline},     {CPU_FOLDER "/online", print_online},
        {CPU_FOLDER "/possible", print_possible}, {CPU_FOLDER "/present", print_possible},
    };
    char own_folder[MAX_NAME_BYTES];
    snprintf(own_folder, sizeof own_folder, "proc/%d", PROCESS_ID);
    topology = cpu_facts_topology();
    struct inode *descriptors = add_at("proc/self/fd", node_create(NODE_FOLDER, 0500)),
                 *threads = add_at("proc/self/task", node_create(NODE_FOLDER, 0555));
    if (!descriptors || !threads)
        return false;
    process_files_open(descriptors, threads);
    bool added = add_at("dev/fd", node_create_link("/proc/self/fd")) &&
                 add_at("proc/self/exe", node_create_link(process.job->program)) &&
                 add_at(own_folder, node_create_link("self"));
    for (size_t i = 0; added && i < LENGTH(fixed); i++) {
        struct inode *node =
            add_at(fixed[i].path, node_create(fixed[i].kind, fixed[i].kind == NODE_FOLDER ? 01777 : 0666));
        if ((added = node))
            node->stream = fixed[i].stream;
    }
    for (size_t i = 0; added && i < LENGTH(generated); i++)
        added = add_generated(generated[i].path, generated[i].generate, 0);
    for (unsigned cpu = 0; added && cpu < machine.smp.count; cpu++)
        added = !cpu_set_has(&process.cpus, cpu) || add_cpu(cpu);
    return added;
}
