#include "tests/unit/support/event_helpers.h"

#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "host/events/compile.h"
#include "host/events/models.h"

#define SHARED_DATA "../shared/data"

static char scratch[] = "/tmp/bareperf-test-XXXXXX";

struct text *fresh_error(void)
{
    static char message[1024];
    static struct text error;
    error = text_over(message, sizeof message);
    return &error;
}

void assert_has_text(const char *text, const char *part)
{
    if (!text || !strstr(text, part))
        fail_msg("expected '%s' in: %s", part, text ? text : "(null)");
}

struct pmu pmu_of_model(const char *model)
{
    char name[64];
    int length = (int)strcspn(model, "/");
    snprintf(name, sizeof name, "%.*s", length, model);
    unsigned index = model[length] ? (unsigned)(model[length + 1] - '0') : 0;
    struct pmu pmus[MAX_CORE_TYPES];
    struct text *error = fresh_error();
    if (model_pmus(name, pmus, error) <= index)
        fail_msg("no core %s: %s", model, error->chars);
    return pmus[index];
}

struct event_tables compile_perf_tables(void)
{
    struct event_tables tables = {0};
    char path[PATH_MAX] = "";
    FILE *script = popen("scripts/events.sh", "r");
    assert_non_null(fgets(path, sizeof path, script));
    assert_int_equal(pclose(script), 0);
    path[strcspn(path, "\n")] = '\0';
    struct text *error = fresh_error();
    if (!event_tables_compile(path, &tables, error))
        fail_msg("%s", error->chars);
    return tables;
}

struct event_tables perf_tables(void)
{
    static struct event_tables tables;
    static char bytes[16 << 20];
    if (tables.bytes)
        return tables;
    FILE *built = fopen("build/events.bin", "rb");
    tables =
        built ? (struct event_tables){bytes, fread(bytes, 1, sizeof bytes, built)} : compile_perf_tables();
    if (built)
        fclose(built);
    return tables;
}

struct event_list *events_on(const char *model, const char *text)
{
    static struct event_list list;
    struct pmu pmu = pmu_of_model(model);
    struct event_tables tables = perf_tables();
    struct text *error = fresh_error();
    list.count = 0;
    if (!event_parse(&list, text, &pmu, tables, error))
        fail_msg("on %s: %s", model, error->chars);
    return &list;
}

FILE *open_table(const char *path)
{
    FILE *table = fopen(path, "r");
    struct table_row header;
    assert_true(table && read_table_row(table, &header));
    return table;
}

FILE *open_shared_table(const char *name)
{
    char path[PATH_MAX];
    if (access(SHARED_DATA, F_OK) != 0) {
        print_message("needs " SHARED_DATA ", which is not part of the repository\n");
        skip();
    }
    snprintf(path, sizeof path, SHARED_DATA "/%s", name);
    return open_table(path);
}

bool read_table_row(FILE *table, struct table_row *row)
{
    char *rest = fgets(row->line, sizeof row->line, table);
    if (!rest)
        return false;
    for (unsigned i = 0; i < MAX_CELLS; i++)
        row->cells[i] = rest ? strsep(&rest, "\t\n") : "";
    return true;
}

uint64_t cell_number(const struct table_row *row, unsigned column)
{
    return strtoull(row->cells[column], NULL, 0);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
    (void)status, (void)type, (void)position;
    return remove(path);
}

static void remove_scratch(void)
{
    nftw(scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

const char *scratch_path(const char *name)
{
    static char path[PATH_MAX];
    if (!path[0]) {
        assert_non_null(mkdtemp(scratch));
        atexit(remove_scratch);
    }
    snprintf(path, sizeof path, "%s/%s", scratch, name);
    return path;
}

const char *write_scratch_file(const char *name, const void *bytes, size_t size)
{
    for (const char *slash = name; (slash = strchr(slash, '/')); slash++) {
        char folder[NAME_MAX];
        snprintf(folder, sizeof folder, "%.*s", (int)(slash - name), name);
        mkdir(scratch_path(folder), S_IRWXU);
    }
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, size, file), size);
    assert_int_equal(fclose(file), 0);
    return path;
}
