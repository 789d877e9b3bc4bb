/* Mathematics that the processor does in a few instructions, and newlib with integers, bit by bit. */
#include <cpuid.h>
#include <emmintrin.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>

#include "sdk/overrides/override.h"

/* From this size up, a double has no fraction. */
#define WHOLE 0x1p52

/* All of newlib's libm takes its square roots from these. */
double __ieee754_sqrt(double x);
float __ieee754_sqrtf(float x);

OVERRIDE double __ieee754_sqrt(double x)
{
    __asm__("sqrtsd %0, %0" : "+x"(x));
    return x;
}

OVERRIDE float __ieee754_sqrtf(float x)
{
    __asm__("sqrtss %0, %0" : "+x"(x));
    return x;
}

ALWAYS_INLINE bool may_have_fraction(double x)
{
    return isless(__builtin_fabs(x), WHOLE);
}

ALWAYS_INLINE double round_down(double x)
{
    if (!may_have_fraction(x))
        return x;
    const double whole = (double)(int64_t)x;
    return __builtin_copysign(whole > x ? whole - 1 : whole, x);
}

/* The conversion rounds in the current direction. */
ALWAYS_INLINE long round_to_long(double x)
{
    return (long)_mm_cvtsd_si64(_mm_set_sd(x));
}

ALWAYS_INLINE double round_to_whole(double x)
{
    return may_have_fraction(x) ? __builtin_copysign((double)round_to_long(x), x) : x;
}

OVERRIDE double floor(double x)
{
    return round_down(x);
}

OVERRIDE float floorf(float x)
{
    return (float)round_down(x);
}

OVERRIDE double ceil(double x)
{
    return -round_down(-x);
}

OVERRIDE float ceilf(float x)
{
    return (float)-round_down(-x);
}

OVERRIDE double rint(double x)
{
    return round_to_whole(x);
}

OVERRIDE float rintf(float x)
{
    return (float)round_to_whole(x);
}

OVERRIDE long lrint(double x)
{
    return round_to_long(x);
}

OVERRIDE long lrintf(float x)
{
    return round_to_long(x);
}

OVERRIDE long long llrint(double x)
{
    return round_to_long(x);
}

OVERRIDE double fmin(double x, double y)
{
    return isless(x, y) || isnan(y) ? x : y;
}

OVERRIDE float fminf(float x, float y)
{
    return isless(x, y) || isnan(y) ? x : y;
}

OVERRIDE double fmax(double x, double y)
{
    return isgreater(x, y) || isnan(y) ? x : y;
}

OVERRIDE float fmaxf(float x, float y)
{
    return isgreater(x, y) || isnan(y) ? x : y;
}

/* CPUID is slow in a guest, so it is asked once. */
ALWAYS_INLINE bool has_fma(void)
{
    static unsigned features;
    if (!features) {
        unsigned eax, ebx, edx;
        __cpuid(1, eax, ebx, features, edx);
    }
    return (features & (bit_FMA | bit_OSXSAVE)) == (bit_FMA | bit_OSXSAVE);
}

/*
 * The product is exact in quadruple precision. An inexact sum is rounded to its odd neighbour, so that
 * rounding it again gives the right result: Boldo and Melquiond, "Emulation of FMA and correctly rounded
 * sums".
 */
static __float128 fma_in_software(__float128 x, __float128 y, __float128 z)
{
    const __float128 product = x * y;
    union {
        __float128 value;
        unsigned __int128 bits;
    } sum = {product + z};
    const __float128 from_z = sum.value - product;
    const __float128 error = (product - (sum.value - from_z)) + (z - from_z);
    if ((error > 0 || error < 0) && sum.bits % 2 == 0)
        sum.bits = (error > 0) == (sum.value > 0) ? sum.bits + 1 : sum.bits - 1;
    return sum.value;
}

/* newlib's rounds twice, which is what a caller wants to avoid. */
OVERRIDE double fma(double x, double y, double z)
{
    if (!has_fma())
        return (double)fma_in_software(x, y, z);
    __asm__ volatile("vfmadd213sd %2, %1, %0" : "+x"(x) : "x"(y), "x"(z));
    return x;
}

OVERRIDE float fmaf(float x, float y, float z)
{
    if (!has_fma())
        return (float)fma_in_software(x, y, z);
    __asm__ volatile("vfmadd213ss %2, %1, %0" : "+x"(x) : "x"(y), "x"(z));
    return x;
}
