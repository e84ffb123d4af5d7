/* The functions of single numbers of portable arithmetic. They use only operations whose
 * result IEEE 754 fixes, and are written so that a compiler can turn loops over them into vectors.
 */
#pragma once

#include <float.h>
#include <stdint.h>
#include <string.h>

#if defined(__FAST_MATH__) || (FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16)
#error "portable arithmetic needs every operation rounded as IEEE 754 says"
#endif
#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "portable arithmetic reads weights as a little-endian processor does"
#endif

#define INLINE static inline __attribute__((always_inline))
/* Before a loop whose output may be its input, but overlaps it in no other way. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wpass-failed" /* not every such loop can become vectors */
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#endif
#define ENDLESS __builtin_inff()
#define PARTS 16          /* partial sums in a sum */
#define ROUNDER 0x1.8p23f /* adding it leaves the nearest integer in the lowest bits */
#define ROUNDER64 0x1.8p52
#define LN2 0x1.62e42fefa39efp-1
#define TURN 0x1.921fb54442d18p2

#define REINTERPRET(name, from, to)                                                                \
    INLINE to name(from value) {                                                                   \
        to same;                                                                                   \
        memcpy(&same, &value, sizeof same);                                                        \
        return same;                                                                               \
    }
REINTERPRET(bits_of, float, uint32_t)
REINTERPRET(float_of, uint32_t, float)
REINTERPRET(bits_of64, double, uint64_t)
REINTERPRET(double_of, uint64_t, double)

INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }

/* a * b + c, rounded once. */
INLINE float fused(float a, float b, float c) {
#if defined(__FMA__) || defined(__aarch64__)
    return __builtin_fmaf(a, b, c);
#else
    /* Not fmaf, which some C libraries round twice. The product is exact in 64 bits. An inexact sum
     * is moved to its odd neighbour, which no second rounding can mistake for a tie. */
    const double product = (double)a * b, sum = product + c, share = sum - product;
    const double lost = (product - (sum - share)) + (c - share);
    uint64_t bits = bits_of64(sum);
    if ((lost < 0 || lost > 0) && !(bits & 1)) bits += (lost > 0) == (sum > 0) ? 1 : -1;
    return (float)double_of(bits);
#endif
}

INLINE float from_half(uint16_t half) {
    const uint32_t size = half & 0x7fff, sign = (uint32_t)(half & 0x8000) << 16;
    const uint32_t normal = (size << 13) + (size < 0x7c00 ? 0x38000000 : 0x70000000);
    return float_of(sign | (size < 0x400 ? bits_of((int32_t)size * 0x1p-24f) : normal));
}

INLINE uint16_t to_half(float value) {
    const uint32_t size = bits_of(value) & 0x7fffffff;
    const uint32_t tiny = bits_of(float_of(size) + 0.5f) - bits_of(0.5f);
    const uint32_t normal = (size - 0x38000000 + 0xfff + (size >> 13 & 1)) >> 13;
    const uint32_t huge = size > 0x7f800000 ? 0x7e00 : 0x7c00;
    const uint32_t half = size < 0x38800000 ? tiny : size < 0x477ff000 ? normal : huge;
    return (bits_of(value) >> 16 & 0x8000) | half;
}

#define LOG2_E 0x1.715476p0f
#define LN2_HIGH 0x1.62e4p-1f
#define LN2_LOW 0x1.7f7d1cp-20f
static const float TAYLOR[] = {1,         1,          0.5f,       1.0f / 6,
                               1.0f / 24, 1.0f / 120, 1.0f / 720, 1.0f / 5040};

/* Below e^-64 it is 0, which keeps slow subnormal numbers out of attention. */
INLINE float exponential(float x) {
    const float shifted = fused(x, LOG2_E, ROUNDER), twos = shifted - ROUNDER;
    const float rest = fused(twos, -LN2_LOW, fused(twos, -LN2_HIGH, x));
    float series = TAYLOR[7];
    _Pragma("GCC unroll 7") for (int n = 6; n >= 0; n--) series = fused(series, rest, TAYLOR[n]);
    const float value = series * float_of((bits_of(shifted) + 127) << 23);
    return x < -64 ? 0 : x > 88 ? ENDLESS : value;
}

/* x * sigmoid(y) */
INLINE float gated(float x, float y) { return x / (1 + exponential(-y)); }

INLINE float hyperbolic_tangent(float x) { return 1 - gated(2, -2 * x); }

/* Adds up partial sums by halves, and spoils them. */
INLINE float folded(float parts[PARTS]) {
    for (int j = 0; j < 8; j++) parts[j] += parts[j + 8];
    for (int j = 0; j < 4; j++) parts[j] += parts[j + 4];
    return (parts[0] + parts[2]) + (parts[1] + parts[3]);
}

INLINE float dot(const float *a, const float *b, int64_t count) {
    float parts[PARTS] = {0};
    int64_t k = 0;
    for (; k + PARTS <= count; k += PARTS) {
#pragma GCC unroll 1 /* unrolled, GCC 12 no longer sees a vector in it */
        for (int j = 0; j < PARTS; j++) parts[j] = fused(a[k + j], b[k + j], parts[j]);
    }
    for (int j = 0; k + j < count; j++) parts[j] = fused(a[k + j], b[k + j], parts[j]);
    return folded(parts);
}

INLINE float sum_of(const float *a, int64_t count) {
    float parts[PARTS] = {0};
    for (int64_t k = 0; k < count; k++) parts[k % PARTS] += a[k];
    return folded(parts);
}

/* For |x| < 2^51. */
INLINE double nearest64(double x) { return (x + ROUNDER64) - ROUNDER64; }

/* For a positive, normal x. */
INLINE double logarithm64(double x) {
    const uint64_t root_half = 0x3fe6a09e667f3bcd, above = bits_of64(x) - root_half;
    const double m = double_of((above & 0xfffffffffffff) + root_half);
    const double z = (m - 1) / (m + 1), square = z * z;
    double series = 0;
    _Pragma("GCC unroll 11") for (int n = 21; n > 0; n -= 2) series = series * square + 1.0 / n;
    return ((int32_t)(above >> 32) >> 20) * LN2 + 2 * z * series;
}

INLINE float softplus(float x) { return x < 20 ? (float)logarithm64(1.0 + exponential(x)) : x; }

/* For |x| < 700. */
INLINE double exponential64(double x) {
    const double twos = nearest64(x / LN2), rest = x - twos * LN2;
    double series = 1;
    _Pragma("GCC unroll 13") for (int n = 13; n > 0; n--) series = 1 + series * (rest * (1.0 / n));
    return series * double_of((bits_of64(twos + ROUNDER64) + 1023) << 52);
}

INLINE void sine_and_cosine64(double angle, double *sine, double *cosine) {
    const double rest = angle - nearest64(angle / TURN) * TURN, square = rest * rest;
    double odd = 1, even = 1;
    _Pragma("GCC unroll 13") for (int n = 26; n > 0; n -= 2) {
        odd = 1 - odd * (square * (1.0 / (n * (n + 1))));
        even = 1 - even * (square * (1.0 / (n * (n - 1))));
    }
    *sine = rest * odd;
    *cosine = even;
}

/* A library built with -ffast-math can leave a whole process flushing tiny numbers to zero, so
 * every entry point sets the mode of its thread, and puts the old one back. */
#if defined(__x86_64__)
#define STANDARD_MODE 0x1f80
INLINE uint64_t swap_mode(uint64_t mode) {
    uint32_t old, wanted = mode;
    __asm__ volatile("stmxcsr %0" : "=m"(old));
    if ((old ^ wanted) & ~0x3fu) __asm__ volatile("ldmxcsr %0" : : "m"(wanted) : "memory");
    return old;
}
#elif defined(__aarch64__)
#define STANDARD_MODE 0
INLINE uint64_t swap_mode(uint64_t mode) {
    uint64_t old;
    __asm__ volatile("mrs %0, fpcr" : "=r"(old));
    if (old != mode) __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
    return old;
}
#else
#define STANDARD_MODE 0
INLINE uint64_t swap_mode(uint64_t mode) { return mode; }
#endif
