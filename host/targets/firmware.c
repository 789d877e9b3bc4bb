/* QEMU's docs/interop/firmware.json. */
#include "host/targets/firmware.h"

#include <fnmatch.h>
#include <glob.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "host/system/cache.h"
#include "lib/util/alloc.h"

#define DEBIANS_FIRMWARE     "/usr/share/ovmf/OVMF.fd"
#define CACHE_FIRMWARE_BYTES (UINT64_C(32) << 20)

static const char *text_at(const json_t *object, const char *key, const char *otherwise)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : otherwise;
}

/* The list's entries may be patterns. */
static bool lists(const json_t *object, const char *key, const char *word)
{
    const json_t *list = json_object_get(object, key);
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *entry = json_string_value(json_array_get(list, i));
        if (entry && fnmatch(entry, word, 0) == 0)
            return true;
    }
    return false;
}

static bool suits(const json_t *descriptor)
{
    const json_t *targets = json_object_get(descriptor, "targets");
    bool runs_on_q35 = false;
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        runs_on_q35 |= strcmp(text_at(target, "architecture", ""), "x86_64") == 0 &&
                       lists(target, "machines", "pc-q35-");
    }
    return runs_on_q35 && lists(descriptor, "interface-types", "uefi") &&
           !lists(descriptor, "features", "requires-smm") && !lists(descriptor, "features", "enrolled-keys");
}

/* NULL unless it is a raw image that we can read. */
static const char *raw_file(const json_t *file)
{
    const char *path = text_at(file, "filename", "");
    return strcmp(text_at(file, "format", "raw"), "raw") == 0 && access(path, R_OK) == 0 ? path : NULL;
}

/* In flash the variables lie just below the code, so one after the other they make the whole image. */
static char *join(struct mapping variables, struct mapping code)
{
    if (!variables.bytes || !code.bytes)
        return NULL;
    const size_t size = variables.size + code.size;
    uint8_t *whole = allocate(size, 1);
    memcpy(mempcpy(whole, variables.bytes, variables.size), code.bytes, code.size);
    char *name = format_string("firmware/%08lx.fd", crc32_z(0, whole, size)), *path = path_in_cache(name);
    const bool is_there = access(path, R_OK) == 0 ||
                          cache_save(path, (struct mapping){whole, size}, CACHE_FIRMWARE_BYTES) == STATUS_OK;
    free(name);
    free(whole);
    if (is_there)
        return path;
    free(path);
    return NULL;
}

/* The images that are mapped as memory, or have no variables, are builds for confidential guests. */
static char *image_of(const json_t *mapping)
{
    const char *mode = text_at(mapping, "mode", "split"),
               *code = raw_file(json_object_get(mapping, "executable")),
               *variables = raw_file(json_object_get(mapping, "nvram-template"));
    if (strcmp(text_at(mapping, "device", ""), "flash") != 0 || !code)
        return NULL;
    if (strcmp(mode, "combined") == 0)
        return format_string("%s", code);
    return strcmp(mode, "split") == 0 && variables ? join(map_path(variables), map_path(code)) : NULL;
}

struct descriptor_file {
    const char *path;
    size_t rank; /* the lowest hides the others of its name */
};

static int by_name_and_rank(const void *left, const void *right)
{
    const struct descriptor_file *a = left, *b = right;
    const int order = strcmp(basename(a->path), basename(b->path));
    return order ? order : (a->rank > b->rank) - (a->rank < b->rank);
}

char *firmware_from_descriptors(const char *const *folders)
{
    glob_t found = {0};
    for (; *folders; folders++) {
        char *pattern = format_string("%s/*.json", *folders);
        glob(pattern, found.gl_pathc ? GLOB_APPEND : 0, NULL, &found);
        free(pattern);
    }
    struct descriptor_file *files = allocate(found.gl_pathc + 1, sizeof *files);
    for (size_t i = 0; i < found.gl_pathc; i++)
        files[i] = (struct descriptor_file){found.gl_pathv[i], i};
    qsort(files, found.gl_pathc, sizeof *files, by_name_and_rank);

    char *image = NULL;
    for (size_t i = 0; !image && i < found.gl_pathc; i++) {
        if (i && strcmp(basename(files[i].path), basename(files[i - 1].path)) == 0)
            continue;
        json_t *descriptor = json_load_file(files[i].path, 0, NULL);
        image = suits(descriptor) ? image_of(json_object_get(descriptor, "mapping")) : NULL;
        json_decref(descriptor);
    }
    free(files);
    globfree(&found);
    return image;
}

/* Debian has a whole image that no descriptor names. It comes before the distribution's descriptors. */
static char *find(void)
{
    const char *config = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");
    char *own = config && *config ? format_string("%s/qemu/firmware", config)
                                  : format_string("%s/.config/qemu/firmware", home ? home : "");
    const bool has_debians = access(DEBIANS_FIRMWARE, R_OK) == 0;
    char *image = firmware_from_descriptors(
        (const char *[]){own, "/etc/qemu/firmware", has_debians ? NULL : "/usr/local/share/qemu/firmware",
                         "/usr/share/qemu/firmware", NULL});
    free(own);
    return image ? image : format_string(DEBIANS_FIRMWARE);
}

const char *qemu_firmware(void)
{
    static char *found;
    const char *named = getenv("BAREPERF_FIRMWARE");
    if (named && *named)
        return named;
    return found ? found : (found = find());
}
