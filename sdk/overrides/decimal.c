/* The decimal digits of a floating-point number, for printf. They are exact, and ties round to even. */
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "sdk/overrides/override.h"

#define WORD_BITS    64
#define MAX_WORDS    ((LDBL_MANT_DIG - LDBL_MIN_EXP) / WORD_BITS + 2)
#define GROUP_DIGITS 18
#define GROUP        UINT64_C(1000000000000000000)
#define MODE_FIXED   3 /* the precision counts digits after the point. In the other mode it counts them all */

/* What newlib's printf calls. */
int _ldcheck(long double *value);
char *_ldtoa_r(struct _reent *context, long double value, int mode, int precision, int *point, int *negative,
               char **end);

/* A long number, with its least significant word first. */
struct number {
    int count;
    uint64_t words[MAX_WORDS];
};

struct decimal {
    char *digits;
    int count;
    int point; /* how many digits come before it; negative if zeros follow it */
};

/* Makes a number of `count` words, which is `mantissa` shifted left. What does not fit is dropped. */
static void set_shifted(struct number *number, int count, uint64_t mantissa, int shift)
{
    const unsigned __int128 shifted = (unsigned __int128)mantissa << shift % WORD_BITS;
    number->count = count;
    memset(number->words, 0, (size_t)count * sizeof *number->words);
    number->words[shift / WORD_BITS] = (uint64_t)shifted;
    number->words[shift / WORD_BITS + 1] = (uint64_t)(shifted >> WORD_BITS);
}

static bool is_zero(const struct number *number)
{
    for (int i = number->count; i--;)
        if (number->words[i])
            return false;
    return true;
}

/* Returns what overflows, which for a fraction is its next digits. */
static uint64_t multiply(struct number *number, uint64_t factor)
{
    uint64_t carry = 0;
    for (int i = 0; i < number->count; i++) {
        const unsigned __int128 product = (unsigned __int128)number->words[i] * factor + carry;
        number->words[i] = (uint64_t)product;
        carry = (uint64_t)(product >> WORD_BITS);
    }
    return carry;
}

/* Returns the remainder, and drops leading words of 0. */
static uint64_t divide(struct number *number, uint64_t divisor)
{
    uint64_t remainder = 0;
    for (int i = number->count; i--;)
        __asm__("divq %2" : "+a"(number->words[i]), "+d"(remainder) : "r"(divisor) : "cc");
    while (number->count && !number->words[number->count - 1])
        number->count--;
    return remainder;
}

/* The digits come out last first, so they are gathered below `end`. */
static void put_integer(struct decimal *decimal, struct number *integer, char *end)
{
    char *first = end;
    while (integer->count) {
        uint64_t group = divide(integer, GROUP);
        for (int i = 0; integer->count ? i < GROUP_DIGITS : group != 0; i++, group /= 10)
            *--first = (char)('0' + group % 10);
    }
    decimal->point = decimal->count = (int)(end - first);
    memmove(decimal->digits, first, (size_t)decimal->count);
}

/* Takes the zeros at the start of a fraction that is not 0, and the digit after them. */
static void put_first_digit(struct decimal *decimal, struct number *fraction)
{
    for (; fraction->words[fraction->count - 1] < UINT64_MAX / GROUP; decimal->point -= GROUP_DIGITS)
        multiply(fraction, GROUP);
    uint64_t digit;
    while (!(digit = multiply(fraction, 10)))
        decimal->point--;
    decimal->digits[decimal->count++] = (char)('0' + digit);
}

static void drop_trailing(struct decimal *decimal, char digit)
{
    while (decimal->count && decimal->digits[decimal->count - 1] == digit)
        decimal->count--;
}

/* `has_more` says that something other than zeros follows the digits. */
static void round_to(struct decimal *decimal, int wanted, bool has_more)
{
    drop_trailing(decimal, '0');
    if (decimal->count <= wanted)
        return;
    if (wanted < 0) {
        decimal->count = 0;
        return;
    }
    const char next = decimal->digits[wanted];
    const bool is_odd = wanted && decimal->digits[wanted - 1] % 2;
    const bool goes_up = next > '5' || (next == '5' && (has_more || decimal->count > wanted + 1 || is_odd));
    decimal->count = wanted;
    drop_trailing(decimal, goes_up ? '9' : '0');
    if (goes_up && decimal->count) {
        decimal->digits[decimal->count - 1]++;
    } else if (goes_up) {
        decimal->digits[decimal->count++] = '1';
        decimal->point++;
    }
}

/* printf neither frees the digits nor expects a failure. */
static char *buffer_of(size_t size)
{
    static char *buffer;
    static size_t capacity;
    if (!buffer || size > capacity) {
        free(buffer);
        capacity = 2 * size;
        buffer = malloc(capacity);
        if (!buffer)
            abort();
    }
    return buffer;
}

OVERRIDE int _ldcheck(long double *value)
{
    return isnan(*value) ? 1 : isinf(*value) ? 2 : 0;
}

/* The digits have no zeros at their end. printf appends those in place, so there is room for them. */
OVERRIDE char *_ldtoa_r(struct _reent *context, long double value, int mode, int precision, int *point,
                        int *negative, char **end)
{
    (void)context;
    const union {
        long double value;
        struct {
            uint64_t mantissa;
            unsigned exponent : 15, negative : 1;
        };
    } parts = {value};
    /* The value is the mantissa times 2 to this power. */
    const int power = (parts.exponent ? parts.exponent : 1) - (LDBL_MAX_EXP - 1) - (LDBL_MANT_DIG - 1);
    /* A digit is worth more than three bits. */
    const size_t size = (size_t)((power > 0 ? power : 0) + WORD_BITS) / 3 + (size_t)precision + 4;
    struct decimal decimal = {.digits = buffer_of(size)};
    struct number number;

    if (power >= 0)
        set_shifted(&number, power / WORD_BITS + 2, parts.mantissa, power);
    else
        set_shifted(&number, 1, -power < WORD_BITS ? parts.mantissa >> -power : 0, 0);
    put_integer(&decimal, &number, decimal.digits + size);

    const int fraction_words = power < 0 ? (WORD_BITS - 1 - power) / WORD_BITS : 0;
    set_shifted(&number, fraction_words, parts.mantissa, power < 0 ? fraction_words * WORD_BITS + power : 0);
    if (!decimal.count && parts.mantissa)
        put_first_digit(&decimal, &number);
    const int wanted = mode == MODE_FIXED ? decimal.point + precision : precision ? precision : 1;
    while (decimal.count <= wanted && !is_zero(&number))
        decimal.digits[decimal.count++] = (char)('0' + multiply(&number, 10));
    round_to(&decimal, wanted, !is_zero(&number));

    /* As from newlib's _dtoa_r, 0 has one digit, and what rounds to 0 has none. */
    if (!parts.mantissa)
        decimal.digits[decimal.count++] = '0';
    decimal.digits[decimal.count] = '\0';
    *point = !parts.mantissa ? 1 : decimal.count ? decimal.point : -precision;
    *negative = parts.negative;
    *end = decimal.digits + decimal.count;
    return decimal.digits;
}
