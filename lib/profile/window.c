#include "lib/profile/window.h"

#include <string.h>

#include "lib/base/bits.h"

#define SIZE_BYTES 2U

void window_clear(struct window *window, unsigned version)
{
    window->version = version;
    window->next = window->end = window->repaired = window->group_count = 0;
    for (size_t i = 0; i < WINDOW_LINES; i++)
        window->lines[i].size = 0;
}

static struct held_line *find(struct window *window, uint64_t number)
{
    struct held_line *held = &window->lines[number % WINDOW_LINES];
    return held->size && held->number == number ? held : NULL;
}

static void hold(struct window *window, const struct capture_line *line)
{
    struct held_line *held = &window->lines[line->number % WINDOW_LINES];
    held->number = line->number;
    held->size = min_u64(SIZE_BYTES + line->size, sizeof held->bytes);
    held->bytes[0] = (uint8_t)line->size;
    held->bytes[1] = (uint8_t)(line->size >> 8);
    memcpy(held->bytes + SIZE_BYTES, line->bytes, held->size - SIZE_BYTES);
}

/* From its protected form. A repair proves itself by the CRC inside. */
static bool unwrap(struct capture_line *line, const uint8_t *bytes, size_t size)
{
    line->size = bytes[0] | (size_t)bytes[1] << 8;
    if (SIZE_BYTES + line->size > size)
        return false;
    memcpy(line->bytes, bytes + SIZE_BYTES, line->size);
    return capture_check_line(line);
}

/* Hands on all that it can, and gives up on what is missing before `patience`. */
static void advance(struct window *window, uint64_t patience, line_taker *take, void *context)
{
    while (window->next < window->end) {
        struct capture_line line;
        line.version = window->version;
        const struct held_line *held = find(window, window->next);
        if (!held && window->next >= patience)
            return;
        if (held && unwrap(&line, held->bytes, held->size)) {
            take(context, &line, 0);
            window->next++;
            continue;
        }
        uint64_t resume = max_u64(patience, window->next + 1);
        for (size_t i = 0; i < WINDOW_LINES; i++)
            if (window->lines[i].size && window->lines[i].number > window->next)
                resume = min_u64(resume, window->lines[i].number);
        resume = min_u64(resume, window->end);
        take(context, NULL, resume - window->next);
        window->next = resume;
    }
}

/* Gauss-Jordan elimination. Every square part of a Cauchy matrix is invertible, so no pivot is 0. */
static void solve(struct window *window, const unsigned *missing, unsigned count)
{
    uint8_t matrix[PARITY_ROWS][PARITY_ROWS];
    for (unsigned row = 0; row < count; row++)
        for (unsigned column = 0; column < count; column++)
            matrix[row][column] = parity_factor(window->row_numbers[row], missing[column]);

    for (unsigned pivot = 0; pivot < count; pivot++) {
        uint8_t inverse = field_inverse(matrix[pivot][pivot]);
        field_add_multiple(matrix[pivot], matrix[pivot], count, inverse ^ 1);
        field_add_multiple(window->rows[pivot], window->rows[pivot], window->row_size, inverse ^ 1);
        for (unsigned row = 0; row < count; row++) {
            uint8_t factor = row == pivot ? 0 : matrix[row][pivot];
            field_add_multiple(matrix[row], matrix[pivot], count, factor);
            field_add_multiple(window->rows[row], window->rows[pivot], window->row_size, factor);
        }
    }
}

static void repair(struct window *window)
{
    unsigned missing[PARITY_GROUP], count = 0;
    for (unsigned position = 0; position < window->group_count; position++)
        if (!find(window, window->group_first + position))
            missing[count++] = position;
    if (!count || count > window->row_count)
        return;

    for (unsigned position = 0; position < window->group_count; position++) {
        const struct held_line *held = find(window, window->group_first + position);
        for (unsigned row = 0; held && row < count; row++)
            field_add_multiple(window->rows[row], held->bytes, held->size,
                               parity_factor(window->row_numbers[row], position));
    }
    solve(window, missing, count);
    for (unsigned i = 0; i < count; i++) {
        struct capture_line line;
        line.version = window->version;
        if (unwrap(&line, window->rows[i], window->row_size) &&
            line.number == window->group_first + missing[i]) {
            hold(window, &line);
            window->repaired++;
        }
    }
    window->row_count = 0;
}

/* Returns the line before which all hope of repair is gone. */
static uint64_t add_parity(struct window *window, const struct capture_line *line)
{
    struct bytes fields = line->records;
    bytes_take(&fields, 1);
    uint64_t count = bytes_fixed(&fields, 1), row = bytes_fixed(&fields, 1), rows = bytes_fixed(&fields, 1);
    size_t size = bytes_left(&fields);
    if (count > PARITY_GROUP || row >= PARITY_ROWS || size <= SIZE_BYTES ||
        line->number + count <= window->next)
        return 0;

    if (line->number != window->group_first || count != window->group_count || size != window->row_size)
        window->row_count = 0;
    window->group_first = line->number;
    window->group_count = count;
    window->row_size = size;
    window->end = max_u64(window->end, line->number + count);
    if (!memchr(window->row_numbers, (int)row, window->row_count)) {
        window->row_numbers[window->row_count] = (uint8_t)row;
        memcpy(window->rows[window->row_count++], fields.next, size);
        repair(window);
    }
    return line->number + (row + 1 == rows ? count : 0);
}

void window_add(struct window *window, const struct capture_line *line, line_taker *take, void *context)
{
    /* A group's parity comes before the next group does, so what is older than a group's length is past help.
     */
    uint64_t patience = line->number - min_u64(line->number, PARITY_GROUP);
    if (line->number > UINT32_MAX)
        return;
    window->end = max_u64(window->end, line->number);
    advance(window, patience, take, context);

    if (capture_line_is_parity(line)) {
        patience = add_parity(window, line);
    } else if (line->number >= window->next) {
        hold(window, line);
        window->end = max_u64(window->end, line->number + 1);
        if (line->number == window->next) { /* as nearly always: spare it a second check */
            take(context, line, 0);
            window->next++;
        }
    }
    advance(window, patience, take, context);
}

void window_flush(struct window *window, line_taker *take, void *context)
{
    advance(window, window->end, take, context);
}
