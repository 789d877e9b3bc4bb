#include "host/symbols/guids.h"

#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/object/device_path.h"
#include "lib/util/message.h"

/* Each line has a GUID and a name. */
static void name_from(struct profile *profile, const char *path)
{
    char guid[64], name[128];
    FILE *file = fopen(path, "re");
    while (file && fscanf(file, "%63s %127s", guid, name) == 2) {
        make_printable(name);
        for (struct span *span = profile->spans.items; span < profile->spans.items + profile->spans.count;
             span++) {
            if (strcasecmp(span->label, guid) != 0)
                continue;
            free(span->label);
            span->label = format_string("%s", name);
        }
    }
    if (file)
        fclose(file);
}

static bool has_guids(const struct profile *profile)
{
    for (size_t i = 0; i < profile->spans.count; i++) {
        const char *label = profile->spans.items[i].label;
        if (strspn(label, "0123456789ABCDEF-") == GUID_TEXT_BYTES - 1)
            return true;
    }
    return false;
}

void guids_name_spans(struct profile *profile, const struct texts *paths)
{
    FTS *walk = paths->count && has_guids(profile)
                    ? fts_open((char *const *)paths->items, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL)
                    : NULL;
    for (const FTSENT *entry; walk && (entry = fts_read(walk));)
        if (strcasecmp(entry->fts_name, "Guid.xref") == 0)
            name_from(profile, entry->fts_path);
    if (walk)
        fts_close(walk);
}
