#include "host/targets/serial_bases.h"

#include <stdlib.h>

#include "host/system/cache.h"
#include "host/targets/serial_sender.h"
#include "lib/util/alloc.h"

#define CACHE_SENT_BYTES (UINT64_C(64) << 20)

extern const char serial_demo[], serial_demo_end[];

static char *path_of_sent(uint64_t id)
{
    char *name = format_string("sent/%016lx", id);
    char *path = path_in_cache(name);
    free(name);
    return path;
}

void serial_keep_job(struct mapping bundle)
{
    if (!link_is_worth_keeping(bundle.size))
        return;
    char *path = path_of_sent(link_base_id(bundle.bytes, bundle.size));
    if (cache_save(path, bundle, CACHE_SENT_BYTES) != STATUS_OK)
        remark("the job will run, but the next one will take longer to send");
    free(path);
}

static bool add_if_base(FILE *prefix, struct mapping candidate, uint64_t id)
{
    if (!candidate.size || link_base_id(candidate.bytes, candidate.size) != id)
        return false;
    fwrite(candidate.bytes, 1, candidate.size, prefix);
    return true;
}

/* Writes the bases that we have, and returns a bit for each. The job itself may be one, from another host. */
static int gather_bases(FILE *prefix, struct mapping bundle, const uint64_t ids[LINK_BASES])
{
    const struct mapping demo = {serial_demo, (uintptr_t)serial_demo_end - (uintptr_t)serial_demo};
    const uint64_t last_job = ids[LINK_BASE_LAST_JOB];
    if (add_if_base(prefix, bundle, last_job))
        return 1 << LINK_BASE_LAST_JOB;

    char *path = path_of_sent(last_job);
    const bool has_demo = add_if_base(prefix, demo, ids[LINK_BASE_DEMO]);
    const bool has_last_job = add_if_base(prefix, map_path(path), last_job);
    free(path);
    return has_demo << LINK_BASE_DEMO | has_last_job << LINK_BASE_LAST_JOB;
}

struct mapping serial_pack_job(struct mapping bundle, const uint64_t base_ids[LINK_BASES])
{
    char *prefix, *packed;
    size_t prefix_size, packed_size;
    FILE *out = open_memstream(&prefix, &prefix_size);
    const int bases = gather_bases(out, bundle, base_ids);
    fclose(out);

    out = open_memstream(&packed, &packed_size);
    fputc(bases, out);
    serial_compress(out, bundle, (struct mapping){prefix, prefix_size});
    fclose(out);
    free(prefix);
    return (struct mapping){packed, packed_size};
}
