#include "lib/report/parts.h"

#include "lib/scale.h"

#define BAR_WIDTH 24U

struct number_text grouped(uint64_t value)
{
    char digits[24];
    struct number_text text = {0};
    char *out = text.chars;
    for (int i = 0, count = snprintf(digits, sizeof digits, "%lu", value); i < count; i++) {
        if (i && (count - i) % 3 == 0)
            *out++ = ',';
        *out++ = digits[i];
    }
    return text;
}

double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* ASCII, as a serial terminal may know nothing else. */
void print_bar(FILE *out, uint64_t part, uint64_t largest)
{
    uint64_t filled = largest ? (scale(part, UINT64_C(2) * BAR_WIDTH, largest) + 1) / 2 : 0;
    for (unsigned i = 0; i < BAR_WIDTH; i++)
        fputc(i < filled ? '#' : ' ', out);
}

void print_share(FILE *out, struct cost cost, uint64_t largest, struct cost total)
{
    fprintf(out, "%7.2f%% ", percent(cost.weight, total.weight));
    print_bar(out, cost.weight, largest);
    fprintf(out, " %8lu  ", cost.samples);
}

void print_rest(FILE *out, size_t shown, size_t count, uint64_t weight_left, struct cost total)
{
    if (shown < count)
        fprintf(out, "%7.2f%% in %zu more\n", percent(weight_left, total.weight), count - shown);
}

void print_place(FILE *out, const struct symbol *symbol, uint64_t address)
{
    if (symbol)
        fputs(symbol->name, out);
    else if (address == HALTED_ADDRESS)
        fputs("[halted]", out);
    else if (address)
        fprintf(out, "0x%lx", address);
    else
        fputs("[unknown]", out);
}
