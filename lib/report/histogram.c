/* One event's samples, summed by where they landed. */
#include <stdlib.h>
#include <string.h>

#include "lib/report/parts.h"

/* What the keys do not ask for is left zero, so that equal rows compare equal. */
struct row {
    const struct image *image;
    const struct symbol *symbol;
    uint64_t address;
    const char *line;
    struct cost cost;
};

static int compare(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

static int by_place(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = compare((uintptr_t)a->image, (uintptr_t)b->image);
    order = order ? order : compare((uintptr_t)a->symbol, (uintptr_t)b->symbol);
    order = order ? order : compare(a->address, b->address);
    return order ? order : strcmp(a->line, b->line);
}

static int by_weight(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = compare(b->cost.weight, a->cost.weight);
    return order ? order : by_place(left, right);
}

static struct row make_row(const struct profile *profile, size_t frame, const struct report_options *options)
{
    uint64_t address = profile->frames.items[frame].address;
    const struct symbol *symbol = symbols_find(profile_symbols(profile), address);
    const char *line = options->keys & SORT_LINE ? options->lines[frame] : NULL;
    return (struct row){
        .image = options->keys & (SORT_IMAGE | SORT_ADDRESS) ? profile_image(profile, address) : NULL,
        .symbol = options->keys & (SORT_SYMBOL | SORT_ADDRESS) ? symbol : NULL,
        .address = options->keys & SORT_ADDRESS || (options->keys & SORT_SYMBOL && !symbol) ? address : 0,
        .line = line ? line : "??:0",
    };
}

static size_t merge_equal_rows(struct row *rows, size_t count)
{
    size_t kept = 0;
    qsort(rows, count, sizeof *rows, by_place);
    for (size_t i = 0; i < count; i++) {
        if (kept && by_place(&rows[kept - 1], &rows[i]) == 0) {
            rows[kept - 1].cost.weight += rows[i].cost.weight;
            rows[kept - 1].cost.samples += rows[i].cost.samples;
        } else {
            rows[kept++] = rows[i];
        }
    }
    return kept;
}

/* An address within an image is shown as in its file, which is what a disassembler wants. */
static void print_label(FILE *out, const struct row *row, unsigned keys)
{
    const char *gap = "";
    if (keys & SORT_IMAGE) {
        fputs(row->image ? row->image->name : "[unknown]", out);
        gap = "  ";
    }
    if (keys & SORT_ADDRESS) {
        fprintf(out, "%s0x%lx", gap, row->address - (row->image ? row->image->base : 0));
        if (row->symbol)
            fprintf(out, "  %s+0x%lx", row->symbol->name, row->address - row->symbol->address);
        gap = "  ";
    } else if (keys & SORT_SYMBOL) {
        fputs(gap, out);
        print_place(out, row->symbol, row->address);
        gap = "  ";
    }
    if (keys & SORT_LINE)
        fprintf(out, "%s%s", gap, row->line);
    fputc('\n', out);
}

static void print_heading(FILE *out, unsigned keys)
{
    static const char *const names[] = {"image", "function", "address", "line"};
    fprintf(out, "\n%8s %33s", "share", "samples");
    for (unsigned key = 0; keys >> key; key++)
        if (keys >> key & 1)
            fprintf(out, "  %s", names[key]);
    fputc('\n', out);
}

void print_histogram(FILE *out, const struct profile *profile, const struct profile_event *event,
                     const struct report_options *options)
{
    VECTOR(struct row) rows = {0};
    for (size_t frame = 0; frame < event->by_frame.count; frame++) {
        if (!event->by_frame.items[frame].samples)
            continue;
        struct row *row = vector_add(&rows);
        *row = make_row(profile, frame, options);
        row->cost = event->by_frame.items[frame];
    }
    if (!rows.count)
        return;
    rows.count = merge_equal_rows(rows.items, rows.count);
    qsort(rows.items, rows.count, sizeof *rows.items, by_weight);

    size_t shown = options->rows && options->rows < rows.count ? options->rows : rows.count;
    uint64_t weight_left = event->total.weight;
    print_heading(out, options->keys);
    for (const struct row *row = rows.items; row < rows.items + shown; row++) {
        print_share(out, row->cost, rows.items[0].cost.weight, event->total);
        print_label(out, row, options->keys);
        weight_left -= row->cost.weight;
    }
    print_rest(out, shown, rows.count, weight_left, event->total);
    free(rows.items);
}
