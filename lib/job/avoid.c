#include "lib/job/avoid.h"

#include <string.h>
#include <strings.h>

#include "lib/base/bits.h"

static const char *const names[] = {"acpi", "hpet", "pit", "iommu", "cpus", "mwait", "pmi"};
_Static_assert(AVOID_PMI == 1 << (LENGTH(names) - 1), "a name for each");

void avoid_format(struct text *list, unsigned avoided)
{
    const char *separator = "";
    for_each_bit (part, avoided) {
        text_add(list, "%s%s", separator, names[part]);
        separator = ",";
    }
}

enum status avoid_parse(const char *list, unsigned *avoided)
{
    *avoided = 0;
    for (const char *word = list; word;) {
        const size_t length = strcspn(word, ",");
        size_t part = 0;
        while (part < LENGTH(names) &&
               (strncasecmp(word, names[part], length) != 0 || strlen(names[part]) != length))
            part++;
        if (part == LENGTH(names)) {
            char chars[64];
            struct text all = text_over(chars, sizeof chars);
            avoid_format(&all, (unsigned)low_bits(LENGTH(names)));
            return fail(STATUS_BAD_INPUT, "--avoid takes any of %s, and not '%.*s'", chars, (int)length,
                        word);
        }
        *avoided |= 1U << part;
        word = word[length] ? word + length + 1 : NULL;
    }
    return STATUS_OK;
}
