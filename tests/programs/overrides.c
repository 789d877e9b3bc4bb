/* Prints the results of the functions in sdk/overrides, which must be the same here as with glibc. */
#include <float.h>
#include <math.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define PAGE_BYTES 4096
#define AREA_BYTES 8192

static _Alignas(PAGE_BYTES) char one[AREA_BYTES], other[AREA_BYTES];
static uint64_t digest;

static void add(long value)
{
    digest = (digest ^ (uint64_t)value) * 0x100000001B3;
}

static void add_sign(int value)
{
    add((value > 0) - (value < 0));
}

static void add_place(const void *place)
{
    add(place ? (const char *)place - one : -1);
}

static void print_digest(const char *name)
{
    for (size_t i = 0; i < AREA_BYTES; i++)
        add(one[i]);
    printf("%s %lx\n", name, digest);
}

static size_t below(size_t limit)
{
    return (size_t)rand() % limit;
}

/* Most strings are short, and many cross from one page to the next. */
static size_t some_size(void)
{
    return below((size_t[]){20, 70, 300, 3000}[below(16) / 5]);
}

static char *some_place(char *area)
{
    return area + PAGE_BYTES - below(200);
}

static char some_letter(void)
{
    return "abAZz@[`{\xC1\xE1"[below(11)];
}

static void fill(char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        bytes[i] = some_letter();
}

static void try_memory(void)
{
    char *to = some_place(one);
    const size_t size = some_size();
    fill(to - 70, size + 140);
    add_place(memmove(to, to - 70 + below(140), size));
    add_place(memset(to + below(size + 1), rand(), some_size() / 4));
    add_place(mempcpy(to + size, some_place(other), some_size() / 4));
    for (char *byte = to - 70; byte < to + size + 140; byte++)
        add(*byte);
}

static void try_strings(void)
{
    char *left = some_place(one), *right = some_place(other), *rest;
    const size_t size = some_size(), limit = below(2 * size + 1);
    const char set[] = {some_letter(), (char)(below(2) ? some_letter() : 0), some_letter(), 0};
    const int byte = below(8) ? '!' : below(2) ? some_letter() : 0;
    fill(left, size);
    left[below(2 * size + 1) % 4000] = '!';
    left[size] = '\0';
    add(stpcpy(right, left) - right);
    const size_t changed = below(size + 1);
    right[changed] = (char)(right[changed] ^ (below(2) ? 'a' - 'A' : 0));
    right[size + 1] = '\0';

    add((long)(strlen(left) + strnlen(left, limit) * 3 + strspn(left, set) * 5 + strcspn(left, set) * 7));
    add_place(memchr(left, byte, size));
    add_place(memrchr(left, byte, size));
    add_place(strchr(left, byte));
    add_place(strchrnul(left, byte));
    add_place(strrchr(left, byte));
    add_place(strpbrk(left, set));
    add_place(strstr(left, right + below(size + 1)));
    add_sign(memcmp(left, right, size));
    add_sign(strcmp(left, right));
    add_sign(strncmp(left, right, limit));
    add_sign(strcasecmp(left, right));
    add_sign(strncasecmp(left, right, limit));
    add_place(strncat(strncpy(one, right, size + 9), set, below(4)));
    add((long)strlen(one));
    for (char *word = strtok_r(left, set, &rest); word; word = strtok_r(NULL, set, &rest))
        add_place(word);
}

static void print_number(double x, int precision)
{
    const long double third = x / 3.0L;
    printf("%g %f %.*f %.*e %.*g %.*Lf %.*Lg\n", x, x, precision, x, precision, x, precision, x, precision,
           third, precision, third);
    printf("%g %g %g %g %g %g %g %g", floor(x), ceil(x), rint(x), floorf((float)x), ceilf((float)x),
           fmin(x, 1), fmax(1, x), sqrt(fabs(x)));
    printf(" %ld %.17g %.9g\n", fabs(x) < 1e18 ? lrint(x) : 0, fma(x, 0.1, -x / 10), fmaf((float)x, 0.1F, 1));
}

static void print_numbers(void)
{
    static const double edges[] = {0,      -0.0,   0.5,   -0.5,    1.5,      2.5,  0.05,
                                   0.125,  9.5,    99.96, 1e-7,    1e18,     1e23, 0x1p52 - 0.5,
                                   0x1p63, 0x1p64, 1e38,  DBL_MIN, 0x1p-1074};
    for (size_t i = 0; i < sizeof edges / sizeof *edges; i++)
        for (int precision = 0; precision < 3; precision++)
            print_number(edges[i], precision);
    for (int i = 0; i < 300; i++) {
        const double mantissa = (rand() - RAND_MAX / 2) / 7.0;
        const int power = (int)below(200) - 130;
        print_number(ldexp(mantissa, power), (int)below(60));
    }
    printf("%f %.1100f %Lf %.30Le %Lg %f %Lf\n", DBL_MAX, 0x1p-1074, LDBL_MAX, LDBL_MIN, LDBL_MIN / 1e15L,
           -INFINITY, (long double)NAN);
    /* A sum that is rounded twice gets these wrong. */
    printf("%.17g %.9g\n", fma(1 + 0x1p-26, 1 + 0x1p-27, 0x1p-200),
           fmaf(1 + 0x1p-12F, 1 + 0x1p-12F, 0x1p-100F));
}

int main(void)
{
    static jmp_buf place;
    fill(other, sizeof other);
    for (int i = 0; i < 2000; i++)
        try_memory();
    print_digest("memory");
    for (int i = 0; i < 4000; i++)
        try_strings();
    print_digest("strings");
    print_numbers();
    srand48(1);
    printf("%.17g\n", drand48());
    if (!setjmp(place))
        longjmp(place, 0);
    return 0;
}
