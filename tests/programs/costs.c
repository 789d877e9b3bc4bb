/*
 * Prints the instructions that each use of the C library takes. Build it with -D_GNU_SOURCE -fno-builtin, and
 * run it under `stat -e instructions`. With -DCALLGRIND it reads no counter, and callgrind counts the cost_
 * functions.
 */
#include <ctype.h>
#include <math.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define CALLS       200
#define KEEP(value) __asm__ volatile("" : : "X"(value) : "memory")

static _Alignas(4096) char text[4096], same[4096], room[4096];
static char line[128];
static int numbers[1000], sorted[1000];
static void *blocks[64];
static jmp_buf place;
static struct timespec now;

static int by_value(const void *left, const void *right)
{
    return (*(const int *)left > *(const int *)right) - (*(const int *)left < *(const int *)right);
}

static void *sort(int first)
{
    int some[100];
    memcpy(some, numbers + first, sizeof some);
    qsort(some, 100, sizeof *some, by_value);
    return memcpy(room, some, sizeof some);
}

static void *replace_block(int i)
{
    free(blocks[i % 64]);
    return blocks[i % 64] = malloc((size_t)numbers[i] % 1000);
}

static int allocate_and_free(void *block)
{
    free(block);
    return 0;
}

static int jump(void)
{
    if (!setjmp(place))
        longjmp(place, 1);
    return 0;
}

/* The strings are 1,000 bytes long, and the short ones 12. No two are aligned alike. */
#define LONG        (text + 1)
#define LONG_SAME   (same + 2)
#define SHORT       (LONG + 988)
#define SHORT_SAME  (LONG_SAME + 988)
#define FORMAT(...) snprintf(line, sizeof line, __VA_ARGS__)

/* `i` counts the calls, and `x` goes from 0.37 to 273. */
#define USES(USE)                                                                                            \
    USE(memcpy_12, memcpy(room, SHORT, 12))                                                                  \
    USE(memcpy_100, memcpy(room, LONG, 100))                                                                 \
    USE(memcpy_1000, memcpy(room, LONG, 1000))                                                               \
    USE(memmove_12, memmove(room + 3, room, 12))                                                             \
    USE(memmove_1000, memmove(room + 3, room, 1000))                                                         \
    USE(mempcpy_1000, mempcpy(room, LONG, 1000))                                                             \
    USE(memset_12, memset(room + 1, i, 12))                                                                  \
    USE(memset_1000, memset(room + 1, i, 1000))                                                              \
    USE(memcmp_12, memcmp(SHORT, SHORT_SAME, 12))                                                            \
    USE(memcmp_1000, memcmp(LONG, LONG_SAME, 1000))                                                          \
    USE(memchr_12, memchr(SHORT, '!', 12))                                                                   \
    USE(memchr_1000, memchr(LONG, '!', 1000))                                                                \
    USE(memrchr_1000, memrchr(LONG, '?', 1000))                                                              \
    USE(memmem_1000, memmem(LONG, 1000, SHORT_SAME, 12))                                                     \
    USE(strlen_12, strlen(SHORT))                                                                            \
    USE(strlen_1000, strlen(LONG))                                                                           \
    USE(strnlen_1000, strnlen(LONG, 2000))                                                                   \
    USE(strcmp_12, strcmp(SHORT, SHORT_SAME))                                                                \
    USE(strcmp_1000, strcmp(LONG, LONG_SAME))                                                                \
    USE(strncmp_12, strncmp(SHORT, SHORT_SAME, 12))                                                          \
    USE(strncmp_1000, strncmp(LONG, LONG_SAME, 1000))                                                        \
    USE(strcasecmp_12, strcasecmp(SHORT, SHORT_SAME))                                                        \
    USE(strcasecmp_1000, strcasecmp(LONG, LONG_SAME))                                                        \
    USE(strchr_12, strchr(SHORT, '!'))                                                                       \
    USE(strchr_1000, strchr(LONG, '!'))                                                                      \
    USE(strrchr_1000, strrchr(LONG, 'e'))                                                                    \
    USE(strstr_1000, strstr(LONG, SHORT_SAME))                                                               \
    USE(strcpy_12, strcpy(room, SHORT))                                                                      \
    USE(strcpy_1000, strcpy(room, LONG))                                                                     \
    USE(stpcpy_1000, stpcpy(room, LONG))                                                                     \
    USE(strncpy_1000, strncpy(room, LONG, 1500))                                                             \
    USE(strcat_1000, strcat(strcpy(room, LONG), LONG))                                                       \
    USE(strdup_12, allocate_and_free(strdup(SHORT)))                                                         \
    USE(strspn_1000, strspn(LONG, "abcdefghijklmnopqrstuvwxyz"))                                             \
    USE(strcspn_1000, strcspn(LONG, " \t\n!"))                                                               \
    USE(strtok_12, strtok(strcpy(room, SHORT), " \t\n!"))                                                    \
    USE(qsort_100, sort(i))                                                                                  \
    USE(bsearch_1000, bsearch(&numbers[i], sorted, 1000, sizeof *sorted, by_value))                          \
    USE(malloc_32, allocate_and_free(malloc(32)))                                                            \
    USE(malloc_mixed, replace_block(i))                                                                      \
    USE(calloc_1000, allocate_and_free(calloc(1, 1000)))                                                     \
    USE(realloc, blocks[0] = realloc(blocks[0], 16 + (size_t)i * 64))                                        \
    USE(atoi, atoi("1234567"))                                                                               \
    USE(strtol, strtol("-123456789012", NULL, 10))                                                           \
    USE(strtod, strtod("1234.567", NULL))                                                                    \
    USE(strtod_17, strtod("1.2345678901234567e-20", NULL))                                                   \
    USE(sscanf_d, sscanf("1234567", "%d", (int[]){0}))                                                       \
    USE(sscanf_lf, sscanf("1234.567", "%lf", (double[]){0}))                                                 \
    USE(printf_d, FORMAT("%d", numbers[i]))                                                                  \
    USE(printf_s, FORMAT("%s and %20s", SHORT, SHORT))                                                       \
    USE(printf_g, FORMAT("%g", x))                                                                           \
    USE(printf_f, FORMAT("%f", x))                                                                           \
    USE(printf_17g, FORMAT("%.17g", x))                                                                      \
    USE(printf_Lf, FORMAT("%Lf", x / 3.0L))                                                                  \
    USE(printf, printf("%d\n", i))                                                                           \
    USE(putchar, putchar('x'))                                                                               \
    USE(putchar_newline, putchar('\n'))                                                                      \
    USE(puts, puts(SHORT))                                                                                   \
    USE(fwrite_12, fwrite(SHORT, 1, 12, stdout))                                                             \
    USE(getchar, getchar())                                                                                  \
    USE(fgets, fgets(line, sizeof line, stdin))                                                              \
    USE(getline, getline(&(char *){line}, &(size_t){sizeof line}, stdin))                                    \
    USE(scanf_d, scanf("%d", (int[]){0}))                                                                    \
    USE(fread_100, fread(room, 1, 100, stdin))                                                               \
    USE(isalpha, isalpha(i))                                                                                 \
    USE(toupper, toupper(i))                                                                                 \
    USE(rand, rand())                                                                                        \
    USE(drand48, drand48())                                                                                  \
    USE(setjmp, jump())                                                                                      \
    USE(clock_gettime, clock_gettime(CLOCK_MONOTONIC, &now))                                                 \
    USE(sqrt, sqrt(x))                                                                                       \
    USE(sqrtf, sqrtf((float)x))                                                                              \
    USE(fabs, fabs(x))                                                                                       \
    USE(floor, floor(x))                                                                                     \
    USE(floorf, floorf((float)x))                                                                            \
    USE(ceil, ceil(x))                                                                                       \
    USE(trunc, trunc(x))                                                                                     \
    USE(round, round(x))                                                                                     \
    USE(rint, rint(x))                                                                                       \
    USE(lrint, lrint(x))                                                                                     \
    USE(lround, lround(x))                                                                                   \
    USE(fmin, fmin(x, 100))                                                                                  \
    USE(fmaxf, fmaxf((float)x, 100))                                                                         \
    USE(fma, fma(x, x, 1))                                                                                   \
    USE(fmod, fmod(x * 1000, 7.1))                                                                           \
    USE(modf, modf(x, (double[]){0}))                                                                        \
    USE(frexp, frexp(x, (int[]){0}))                                                                         \
    USE(ldexp, ldexp(x, 5))                                                                                  \
    USE(sin, sin(x))                                                                                         \
    USE(sinf, sinf((float)x))                                                                                \
    USE(cos, cos(x))                                                                                         \
    USE(tan, tan(x))                                                                                         \
    USE(asin, asin(x / 300))                                                                                 \
    USE(acos, acos(x / 300))                                                                                 \
    USE(atan2, atan2(x, 100))                                                                                \
    USE(tanh, tanh(x / 100))                                                                                 \
    USE(exp, exp(x))                                                                                         \
    USE(expf, expf((float)x / 10))                                                                           \
    USE(exp2, exp2(x))                                                                                       \
    USE(log, log(x))                                                                                         \
    USE(logf, logf((float)x))                                                                                \
    USE(log2, log2(x))                                                                                       \
    USE(log10, log10(x))                                                                                     \
    USE(pow, pow(x, 1.7))                                                                                    \
    USE(powf, powf((float)x, 1.7F))                                                                          \
    USE(cbrt, cbrt(x))                                                                                       \
    USE(hypot, hypot(x, 100))                                                                                \
    USE(erf, erf(x / 100))

#define DEFINE(name, call)                                                                                   \
    __attribute__((noipa)) static void cost_##name(void)                                                     \
    {                                                                                                        \
        for (int i = 0; i < CALLS; i++) {                                                                    \
            double x = i * 1.37 + 0.37;                                                                      \
            (void)x;                                                                                         \
            KEEP(call);                                                                                      \
        }                                                                                                    \
    }
USES(DEFINE)

static uint64_t instructions(void)
{
#ifdef CALLGRIND
    return 0;
#else
    return __builtin_ia32_rdpmc(1 << 30); /* fixed counter 0 */
#endif
}

static void measure(const char *name, void (*calls)(void))
{
    const uint64_t before = instructions();
    calls();
    fprintf(stderr, "cost %s %.0f\n", name, (double)(instructions() - before) / CALLS);
}

int main(void)
{
    for (int i = 0; i < 1000; i++) {
        sorted[i] = numbers[i] = rand();
        LONG[i] = LONG_SAME[i] = (char)(i == 999 ? '!' : 'a' + numbers[i] % 26);
    }
    qsort(sorted, 1000, sizeof *sorted, by_value);
#define MEASURE(name, call) measure(#name, cost_##name);
    USES(MEASURE)
    return 0;
}
