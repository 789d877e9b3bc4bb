/* ld.so(8), and musl's manual, "Dynamic Linking". */
#include "host/linux/libraries.h"

#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "lib/base/bits.h"
#include "lib/object/elf.h"

#define GLIBC_CACHE    "/etc/ld.so.cache"
#define GLIBC_FOLDERS  "/lib/x86_64-linux-gnu:/usr/lib/x86_64-linux-gnu:/lib64:/usr/lib64:/lib:/usr/lib"
#define MUSL_PATH_FILE "/etc/ld-musl-x86_64.path"
#define MUSL_FOLDERS   "/lib:/usr/local/lib:/usr/lib"
#define UNWINDER       "libgcc_s.so.1"

/* The cache is a header and then entries, whose names are at offsets from the header. */
#define CACHE_MAGIC        "glibc-ld.so.cache1.1"
#define CACHE_HEADER_BYTES 48U
#define CACHE_ENTRY_BYTES  24U

struct object {
    struct elf elf;
    const Elf64_Dyn *dynamic, *dynamic_end;
    uint64_t strings; /* their offset in the file */
};

static void close_object(const struct object *object)
{
    if (object->elf.bytes)
        munmap((void *)object->elf.bytes, object->elf.size);
}

static const Elf64_Dyn *find_tag(const struct object *object, const Elf64_Dyn *from, int64_t tag)
{
    for (; from < object->dynamic_end && from->d_tag != DT_NULL; from++)
        if (from->d_tag == tag)
            return from;
    return NULL;
}

/* Close it even if this fails. */
static bool open_object(struct object *object, const char *path)
{
    const struct mapping file = map_path(path);
    *object = (struct object){0};
    if (!file.bytes || !elf_open(&object->elf, file.bytes, file.size) ||
        object->elf.ehdr->e_machine != EM_X86_64)
        return false;
    const Elf64_Phdr *segment = elf_find_phdr(&object->elf, PT_DYNAMIC);
    object->dynamic = segment ? elf_range(&object->elf, segment->p_offset, segment->p_filesz, 8) : NULL;
    if (!object->dynamic)
        return false;
    object->dynamic_end = object->dynamic + segment->p_filesz / sizeof *object->dynamic;
    const Elf64_Dyn *strings = find_tag(object, object->dynamic, DT_STRTAB);
    const Elf64_Phdr *holder = strings ? elf_find_load(&object->elf, strings->d_un.d_ptr) : NULL;
    object->strings = holder ? holder->p_offset + strings->d_un.d_ptr - holder->p_vaddr : 0;
    return holder;
}

static const char *text_of(const struct object *object, const Elf64_Dyn *entry)
{
    return entry ? elf_string(&object->elf, object->strings + entry->d_un.d_val) : NULL;
}

/* The folders of that tag, with $ORIGIN replaced. From malloc. */
static char *folders_of(const struct object *object, int64_t tag, const char *path)
{
    static const char *const spellings[] = {"$ORIGIN", "${ORIGIN}"};
    const char *text = text_of(object, find_tag(object, object->dynamic, tag));
    char *copy = format_string("%s", path), *folders = NULL;
    const char *origin = dirname(copy);
    size_t size;
    FILE *out = open_memstream(&folders, &size);
    while (text && *text) {
        const char *spelling = spellings[text[1] == '{'];
        const bool is_origin = strncmp(text, spelling, strlen(spelling)) == 0;
        fprintf(out, "%.*s", is_origin ? (int)strlen(origin) : 1, is_origin ? origin : text);
        text += is_origin ? strlen(spelling) : 1;
    }
    fclose(out);
    free(copy);
    return folders;
}

/* An object whose own needs are still to be added. */
struct pending {
    char *path;
    char *rpath; /* of the objects that led to it */
};

struct search {
    struct gathering *gathering;
    VECTOR(struct pending) queue;
    const char *rpath; /* for what is found now */
};

static bool try_path(struct search *search, const char *path)
{
    struct object object;
    bool is_new = false;
    const bool suits = open_object(&object, path);
    close_object(&object);
    char *resolved = suits ? gather_path(search->gathering, path, TREE_LIBRARY, &is_new) : NULL;
    const bool found = resolved;
    if (found && is_new)
        *vector_add(&search->queue) =
            (struct pending){format_string("%s", path), format_string("%s", search->rpath)};
    free(resolved);
    return found;
}

static bool try_folders(struct search *search, const char *folders, const char *name)
{
    bool found = false;
    for (size_t length; folders && !found && *(folders += strspn(folders, ":\n")); folders += length) {
        length = strcspn(folders, ":\n");
        char *path = format_string("%.*s/%s", (int)length, folders, name);
        found = try_path(search, path);
        free(path);
    }
    return found;
}

static const char *cache_text(struct bytes cache, uint64_t offset)
{
    bytes_take(&cache, offset);
    return memchr(cache.next, '\0', bytes_left(&cache)) ? (const char *)cache.next : "";
}

/* There may be one for each level of processor, and the target's is not known here. So all are taken. */
static bool try_cache(struct search *search, const char *name)
{
    const struct mapping file = search->gathering->linker_cache;
    const uint8_t *start =
        file.bytes ? memmem(file.bytes, file.size, CACHE_MAGIC, strlen(CACHE_MAGIC)) : NULL;
    if (!start)
        return false;
    const struct bytes cache = {start, (const uint8_t *)file.bytes + file.size, false};
    const uint64_t count =
        min_u64(bytes_field(cache, strlen(CACHE_MAGIC), 4), bytes_left(&cache) / CACHE_ENTRY_BYTES);
    bool found = false, has_plain = false;
    for (uint64_t at = CACHE_HEADER_BYTES; !has_plain && at < CACHE_HEADER_BYTES + count * CACHE_ENTRY_BYTES;
         at += CACHE_ENTRY_BYTES) {
        if (strcmp(cache_text(cache, bytes_field(cache, at + 4, 4)), name) == 0 &&
            try_path(search, cache_text(cache, bytes_field(cache, at + 8, 4)))) {
            found = true;
            has_plain = !bytes_field(cache, at + 16, 8);
        }
    }
    return found;
}

static bool try_everywhere(struct search *search, const char *runpath, const char *name)
{
    const struct gathering *gathering = search->gathering;
    if (strchr(name, '/'))
        return try_path(search, name);
    return (!*runpath && try_folders(search, search->rpath, name)) ||
           try_folders(search, gathering->library_path, name) || try_folders(search, runpath, name) ||
           try_cache(search, name) || try_folders(search, gathering->system_path, name);
}

/* glibc loads the unwinder only when one of these is called. */
static bool may_need_unwinder(const struct object *object)
{
    const struct elf_symbol_table table = elf_symbol_table(&object->elf);
    for (size_t i = 0; i < table.count; i++) {
        const char *name =
            table.entries[i].st_shndx == SHN_UNDEF ? elf_symbol_name(&table, &table.entries[i]) : "";
        static const char *const callers[] = {"pthread_exit", "pthread_cancel", "thrd_exit", "backtrace"};
        for (size_t j = 0; *name && j < LENGTH(callers); j++)
            if (strncmp(name, callers[j], strlen(callers[j])) == 0)
                return true;
    }
    return false;
}

static void add_needs_of(struct search *search, struct pending pending, bool remarks)
{
    struct object object;
    if (open_object(&object, pending.path)) {
        char *own = folders_of(&object, DT_RPATH, pending.path),
             *rpath = format_string("%s:%s", own, pending.rpath);
        char *runpath = folders_of(&object, DT_RUNPATH, pending.path);
        search->rpath = rpath;
        for (const Elf64_Dyn *entry = object.dynamic; (entry = find_tag(&object, entry, DT_NEEDED));
             entry++) {
            const char *name = text_of(&object, entry);
            /* musl's linker is its C library. */
            if (name && !try_everywhere(search, runpath, name) && remarks && strncmp(name, "libc.", 5) != 0 &&
                search->gathering->status == STATUS_OK)
                remark("cannot find %s, which %s needs; --env LD_LIBRARY_PATH=FOLDER tells where it is", name,
                       pending.path);
        }
        if (search->gathering->linker_cache.bytes && may_need_unwinder(&object))
            try_everywhere(search, runpath, UNWINDER);
        free(own);
        free(rpath);
        free(runpath);
    }
    close_object(&object);
}

static void add_needs(struct gathering *gathering, const char *path, bool remarks)
{
    struct search search = {.gathering = gathering};
    *vector_add(&search.queue) =
        (struct pending){format_string("%s", path), format_string("%s", gathering->program_rpath)};
    for (size_t i = 0; i < search.queue.count; i++) {
        add_needs_of(&search, search.queue.items[i], remarks);
        free(search.queue.items[i].path);
        free(search.queue.items[i].rpath);
    }
    free(search.queue.items);
}

/* Empty if the host has none. */
static struct mapping add_file(struct gathering *gathering, const char *path)
{
    char *resolved = gather_path(gathering, path, TREE_LIBRARY, &(bool){false});
    const struct mapping file = resolved ? map_path(resolved) : (struct mapping){0};
    free(resolved);
    return file;
}

void libraries_add_for_program(struct gathering *gathering, const char *path)
{
    struct object object;
    const char *linker = open_object(&object, path) ? elf_interpreter(&object.elf) : NULL;
    if (linker) {
        const bool is_musl = strstr(linker, "ld-musl");
        const struct mapping list = add_file(gathering, is_musl ? MUSL_PATH_FILE : GLIBC_CACHE);
        add_file(gathering, linker);
        gathering->linker_cache = is_musl ? (struct mapping){0} : list;
        gathering->system_path = is_musl && list.bytes
                                     ? format_string("%.*s", (int)list.size, (const char *)list.bytes)
                                     : format_string("%s", is_musl ? MUSL_FOLDERS : GLIBC_FOLDERS);
        gathering->program_rpath = folders_of(&object, DT_RPATH, path);
        add_needs(gathering, path, true);
    }
    close_object(&object);
}

void libraries_add_for_plugin(struct gathering *gathering, const char *path)
{
    struct object object;
    const bool is_plugin =
        open_object(&object, path) && object.elf.ehdr->e_type == ET_DYN && !elf_interpreter(&object.elf);
    close_object(&object);
    if (is_plugin && gathering->program_rpath)
        add_needs(gathering, path, false);
}
