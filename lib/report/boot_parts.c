#include "lib/report/boot_parts.h"

#include <string.h>

static const char *const kind_names[SPAN_KINDS] = {
    [SPAN_LOAD_IMAGE] = "LoadImage",
    [SPAN_START_IMAGE] = "StartImage",
    [SPAN_CONNECT_CONTROLLER] = "ConnectController",
    [SPAN_SUPPORTED] = "Supported",
    [SPAN_START] = "Start",
    [SPAN_STALL] = "Stall",
    [SPAN_FILE_READ] = "file read",
    [SPAN_BLOCK_READ] = "block read",
    [SPAN_REGION] = "region",
    [SPAN_FPDT] = "FPDT",
    [SPAN_SMM] = "SMM",
};

const struct image *image_of(const struct profile *profile, uint32_t frame)
{
    return frame ? profile_image(profile, profile->frames.items[frame].address) : NULL;
}

bool names_image(const struct symbol *symbol, const struct image *image)
{
    const size_t length = strlen(image->name);
    return symbol && strncmp(symbol->name, image->name, length) == 0 &&
           (symbol->name[length] == '+' || symbol->name[length] == '!');
}

void print_frame(FILE *out, const struct profile *profile, uint32_t frame)
{
    const uint64_t address = profile->frames.items[frame].address;
    const struct symbol *symbol = symbols_find(profile_symbols(profile), address);
    const struct image *image = image_of(profile, frame);
    if (image && !names_image(symbol, image))
        fprintf(out, "%s!", image->name);
    fputs(place_name(symbol, address), out);
}

void print_stack(FILE *out, const struct profile *profile, uint32_t frame, unsigned callers)
{
    print_frame(out, profile, frame);
    for (; callers && profile->frames.items[frame].caller; callers--) {
        fputs(link_text(profile->frames.items[frame].inferred), out);
        frame = profile->frames.items[frame].caller;
        print_frame(out, profile, frame);
    }
    fputc('\n', out);
}

const char *span_kind_name(enum span_kind kind)
{
    return kind_names[kind];
}

const char *span_subject(const struct profile *profile, const struct span *span)
{
    const struct image *provider = image_of(profile, span->subject);
    return *span->label && !*span_device(span) ? span->label
           : provider                          ? provider->name
                                               : kind_names[span->kind];
}

void print_service(FILE *out, const struct profile *profile, const struct span *span)
{
    const bool is_drivers = span->kind == SPAN_SUPPORTED || span->kind == SPAN_START;
    const bool has_smis =
        span->kind == SPAN_START_IMAGE || span->kind == SPAN_START || span->kind == SPAN_REGION;
    fputs(kind_names[span->kind], out);
    if (*span->label && !is_drivers)
        fprintf(out, " %s", span->label);
    else if ((is_drivers || span->kind >= SPAN_FILE_READ) &&
             (*span->label || image_of(profile, span->subject)))
        fprintf(out, " of %s", span_subject(profile, span));
    if (*span_device(span))
        fprintf(out, " on %s", span_device(span));
    if (span->amount)
        fprintf(out, " (%s %s)", grouped(span->amount).chars,
                span->kind == SPAN_STALL ? "us"
                : !has_smis              ? "bytes"
                : span->amount == 1      ? "SMI"
                                         : "SMIs");
}
