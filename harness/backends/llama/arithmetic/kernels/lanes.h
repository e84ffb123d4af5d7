/* All that differs between instruction sets. The vector kernels are written once, on these. */
#pragma once

#include "numbers.h"
#include "target.h"

#ifdef __clang__ /* given a number, it unrolls before inlining has made a loop's length constant */
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 16")
#endif
#define ROLLED _Pragma("GCC unroll 1")
#define VECTOR __attribute__((vector_size(4 * LANES), aligned(1))) /* rows lie anywhere */
typedef float floats VECTOR;
typedef int32_t ints VECTOR;
typedef uint32_t words VECTOR;
typedef int16_t shorts VECTOR;
typedef uint16_t ushorts VECTOR;
typedef uint8_t levels __attribute__((vector_size(16), aligned(1)));

/* A `tally` adds up products of 16-bit integers, two to a lane, exactly. `in_place_order` narrows
 * two vectors to 16 bits, in the order of PLACE. `look_up` takes each byte as an index into 16
 * bytes. `higher` is a > b ? a : b. */
#if LANES == 16
#include <immintrin.h>
typedef ints tally;
INLINE floats spread(float x) { return _mm512_set1_ps(x); }
INLINE floats fuse(floats a, floats b, floats c) { return _mm512_fmadd_ps(a, b, c); }
INLINE floats halves_at(const void *at) { return _mm512_cvtph_ps(_mm256_loadu_si256(at)); }
INLINE floats low_halves(words w) { return _mm512_cvtph_ps(_mm512_cvtepi32_epi16((__m512i)w)); }
INLINE floats spread_half(uint16_t half) { return _mm512_cvtph_ps(_mm256_set1_epi16(half)); }
INLINE ints signed_bytes_at(const void *at) {
    return (ints)_mm512_cvtepi8_epi32(_mm_loadu_si128(at));
}
INLINE words bytes_at(const void *at) { return (words)_mm512_cvtepu8_epi32(_mm_loadu_si128(at)); }
INLINE words shorts_at(const void *at) {
    return (words)_mm512_cvtepu16_epi32(_mm256_loadu_si256(at));
}
INLINE words look_up(levels table, words bytes) {
    return (words)_mm512_shuffle_epi8(_mm512_broadcast_i32x4((__m128i)table), (__m512i)bytes);
}
INLINE floats higher(floats a, floats b) { return _mm512_max_ps(a, b); }
INLINE ints larger(ints a, ints b) { return (ints)_mm512_max_epi32((__m512i)a, (__m512i)b); }
INLINE shorts in_place_order(words a, words b) {
    const shorts order = {0,  4,  2,  6,  8,  12, 10, 14, 16, 20, 18, 22, 24, 28, 26, 30,
                          32, 36, 34, 38, 40, 44, 42, 46, 48, 52, 50, 54, 56, 60, 58, 62};
    return (shorts)_mm512_permutex2var_epi16((__m512i)a, (__m512i)order, (__m512i)b);
}
INLINE floats zip(floats a, floats b, int half) {
    const ints order = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23};
    return _mm512_permutex2var_ps(a, (__m512i)(order + 8 * half), b);
}
INLINE tally count_in(tally sums, shorts a, shorts b) {
#ifdef __AVX512VNNI__
    /* Not the intrinsic, which Clang 22 splits into the two slower instructions below. */
    __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(a), "v"(b));
    return sums;
#else
    return sums + (ints)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#endif
}

#elif LANES == 8
#include <immintrin.h>
typedef ints tally;
INLINE floats spread(float x) { return _mm256_set1_ps(x); }
INLINE floats fuse(floats a, floats b, floats c) { return _mm256_fmadd_ps(a, b, c); }
INLINE floats halves_at(const void *at) { return _mm256_cvtph_ps(_mm_loadu_si128(at)); }
INLINE floats low_halves(words w) {
    const __m256i low = (__m256i)(w & 0xffff);
    return _mm256_cvtph_ps(
        _mm_packus_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1)));
}
INLINE floats spread_half(uint16_t half) { return _mm256_cvtph_ps(_mm_set1_epi16(half)); }
INLINE ints signed_bytes_at(const void *at) {
    return (ints)_mm256_cvtepi8_epi32(_mm_loadl_epi64(at));
}
INLINE words bytes_at(const void *at) { return (words)_mm256_cvtepu8_epi32(_mm_loadl_epi64(at)); }
INLINE words shorts_at(const void *at) { return (words)_mm256_cvtepu16_epi32(_mm_loadu_si128(at)); }
INLINE words look_up(levels table, words bytes) {
    const __m256i twice = _mm256_broadcastsi128_si256((__m128i)table);
    return (words)_mm256_shuffle_epi8(twice, (__m256i)bytes);
}
INLINE floats higher(floats a, floats b) { return _mm256_max_ps(a, b); }
INLINE ints larger(ints a, ints b) { return (ints)_mm256_max_epi32((__m256i)a, (__m256i)b); }
INLINE shorts in_place_order(words a, words b) {
    const __m256i packed = _mm256_packs_epi32(_mm256_shuffle_epi32((__m256i)a, 0xd8),
                                              _mm256_shuffle_epi32((__m256i)b, 0xd8));
    return (shorts)_mm256_permute4x64_epi64(packed, 0xd8);
}
/* A shuffle keeps to each half of a vector, so the halves are exchanged by themselves. */
INLINE void transpose(floats rows[8]) {
    UNROLLED for (int round = 0; round < 2; round++)
        UNROLLED for (int i = 0; i < 8; i += 4) {
            const floats a = rows[i], b = rows[i + 1], c = rows[i + 2], d = rows[i + 3];
            rows[i] = _mm256_unpacklo_ps(a, c), rows[i + 1] = _mm256_unpackhi_ps(a, c);
            rows[i + 2] = _mm256_unpacklo_ps(b, d), rows[i + 3] = _mm256_unpackhi_ps(b, d);
        }
    UNROLLED for (int i = 0; i < 4; i++) {
        const floats a = rows[i], b = rows[i + 4];
        rows[i] = _mm256_permute2f128_ps(a, b, 0x20),
        rows[i + 4] = _mm256_permute2f128_ps(a, b, 0x31);
    }
}
INLINE tally count_in(tally sums, shorts a, shorts b) {
#ifdef __AVXVNNI__
    __asm__("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(a), "x"(b));
    return sums;
#else
    return sums + (ints)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#endif
}

#else
#include <arm_neon.h>
typedef struct {
    int32x4_t low, high; /* the two products of a lane stay apart until the end */
} tally;
INLINE floats spread(float x) { return vdupq_n_f32(x); }
INLINE floats fuse(floats a, floats b, floats c) { return vfmaq_f32(c, a, b); }
INLINE floats halves_at(const void *at) { return vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(at))); }
INLINE floats low_halves(words w) { return vcvt_f32_f16(vreinterpret_f16_u16(vmovn_u32(w))); }
INLINE floats spread_half(uint16_t half) {
    return vcvt_f32_f16(vreinterpret_f16_u16(vdup_n_u16(half)));
}
INLINE ints signed_bytes_at(const void *at) {
    int32_t four;
    memcpy(&four, at, sizeof four);
    return vmovl_s16(vget_low_s16(vmovl_s8(vreinterpret_s8_s32(vdup_n_s32(four)))));
}
INLINE words bytes_at(const void *at) {
    const uint8_t *byte = at;
    return (words){byte[0], byte[1], byte[2], byte[3]};
}
INLINE words shorts_at(const void *at) { return vmovl_u16(vreinterpret_u16_u8(vld1_u8(at))); }
INLINE words look_up(levels table, words bytes) {
    return (words)vqtbl1q_u8(table, (uint8x16_t)bytes);
}
INLINE tally count_in(tally sums, shorts a, shorts b) {
    return (tally){vmlal_s16(sums.low, vget_low_s16(a), vget_low_s16(b)),
                   vmlal_high_s16(sums.high, a, b)};
}
INLINE floats higher(floats a, floats b) { return vbslq_f32(vcgtq_f32(a, b), a, b); }
INLINE ints larger(ints a, ints b) { return vmaxq_s32(a, b); }
INLINE shorts in_place_order(words a, words b) {
    const uint8x16_t order = {0, 1, 8, 9, 4, 5, 12, 13, 16, 17, 24, 25, 20, 21, 28, 29};
    return (shorts)vqtbl2q_u8((uint8x16x2_t){{(uint8x16_t)a, (uint8x16_t)b}}, order);
}
INLINE floats zip(floats a, floats b, int half) {
    return half ? vzip2q_f32(a, b) : vzip1q_f32(a, b);
}
INLINE tally starting(words from) {
    const ints none = {0};
    return (tally){vzip1q_s32((ints)from, none), vzip2q_s32((ints)from, none)};
}
INLINE ints counted(tally sums) { return vpaddq_s32(sums.low, sums.high); }
INLINE void keep_in_order(tally *sums) { (void)sums; }
#endif

#if LANES > 4
INLINE tally starting(words from) { return (ints)from; }
INLINE ints counted(tally sums) { return sums; }
/* Integer sums may be reordered, and compilers do so until they run out of registers. */
INLINE void keep_in_order(tally *sums) {
    tally held = *sums;
    __asm__("" : "+v"(held));
    *sums = held;
}
#endif

#if LANES != 8
/* Each round of interleaving moves one bit of a number's row into its lane. */
INLINE void transpose(floats rows[LANES]) {
    UNROLLED for (int round = 1; round < LANES; round *= 2) {
        floats next[LANES];
        UNROLLED for (int i = 0; i < LANES; i++)
            next[i] = zip(rows[i / 2], rows[(i + LANES) / 2], i % 2);
        UNROLLED for (int i = 0; i < LANES; i++) rows[i] = next[i];
    }
}
#endif

INLINE floats floats_of(ints whole) { return __builtin_convertvector(whole, floats); }

/* `scale`, which is the same in all lanes, times each lane's lowest four bits less 8. */
INLINE floats scaled_nibbles(floats scale, words nibbles) {
#if LANES == 16
    const floats table = {-8, -7, -6, -5, -4, -3, -2, -1, 0, 1, 2, 3, 4, 5, 6, 7};
    return _mm512_permutexvar_ps((__m512i)nibbles, scale * table);
#else
    return scale * floats_of((ints)(nibbles & 15) - 8);
#endif
}

/* The rounds of a Hadamard rotation whose pairs lie within one vector. */
INLINE floats butterflies_within(floats x) {
    static const uint32_t lanes[16] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    UNROLLED for (int round = 0; 1 << round < LANES; round++) {
        floats other;
        UNROLLED for (int n = 0; n < LANES; n++) other[n] = x[n ^ 1 << round];
        x = other + (floats)((words)x ^ *(const words *)lanes >> round << 31);
    }
    return x;
}

INLINE floats pick(ints condition, floats yes, floats no) {
    return (floats)((ints)no ^ (condition & ((ints)yes ^ (ints)no)));
}

/* `exponential` of each lane, none of which is above 88. */
INLINE floats exponentials(floats x) {
    const floats shifted = fuse(x, spread(LOG2_E), spread(ROUNDER)), twos = shifted - ROUNDER;
    const floats rest = fuse(twos, spread(-LN2_LOW), fuse(twos, spread(-LN2_HIGH), x));
    floats series = spread(TAYLOR[7]);
    UNROLLED for (int n = 6; n >= 0; n--) series = fuse(series, rest, spread(TAYLOR[n]));
    return (floats)((ints)(series * (floats)(((words)shifted + 127) << 23)) & ~(x < -64));
}
