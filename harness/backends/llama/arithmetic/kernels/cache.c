/* Keys and values on their way into the cache, rounded as ggml's plain C rounds them. */

#include "cache.h"
#include "operations.h"

/* The bits of the largest size in a block. As bits a NaN wins, and so reaches the logits. */
INLINE int32_t peak_of(const float *x) {
    int32_t top = 0;
    for (int k = 0; k < GROUP; k++) {
        const int32_t size = bits_of(x[k]) & 0x7fffffff;
        top = size > top ? size : top;
    }
    return top;
}

/* Stores the block's scale, and gives its inverse. Only a finite product may become an integer. */
INLINE float begin_block(float scale, uint8_t *block) {
    const uint16_t half = to_half(scale);
    memcpy(block, &half, sizeof half);
    return __builtin_fabsf(scale) >= SMALLEST_PEAK ? 1 / scale : 0;
}

INLINE int32_t truncated(float x) { return x == x ? x : 0; }

static void store_q8_0(const float *restrict x, uint8_t *restrict block) {
    const float inverse = begin_block(float_of(peak_of(x)) / 127, block);
    for (int k = 0; k < GROUP; k++) {
        const float scaled = x[k] * inverse;
        /* Halves go away from zero. With 0.5 itself, the number just below it would become 1. */
        block[2 + k] = truncated(scaled + __builtin_copysignf(0x1.fffffep-2f, scaled));
    }
}

static void store_q4_0(const float *restrict x, uint8_t *restrict block) {
    const uint32_t peak = peak_of(x);
    int32_t first = GROUP, levels[GROUP];
    for (int32_t k = 0; k < GROUP; k++) {
        const int32_t place = (bits_of(x[k]) & 0x7fffffff) == peak ? k : GROUP;
        first = place < first ? place : first;
    }
    const float inverse = begin_block((peak ? x[first] : 0) / -8, block);
    for (int k = 0; k < GROUP; k++) {
        const int32_t level = truncated(x[k] * inverse + 8.5f);
        levels[k] = level < 15 ? level : 15;
    }
    for (int k = 0; k < GROUP / 2; k++) block[2 + k] = levels[k] | levels[k + GROUP / 2] << 4;
}

void store_rows(const tensor *node, settings *given, int thread, int threads) {
    (void)given;
    const tensor *source = node->src[0], *ids = node->src[1];
    const int64_t count = source->ne[0];
    FOR_OWN_ROWS (source) {
        const int64_t cell = ((const int64_t *)at(ids, i2 % ids->ne[1], i3 % ids->ne[2], 0))[i1];
        const float *in = ROW(source);
        uint8_t *out = at(node, cell, i2, i3);
        if (node->type == GGML_TYPE_F16)
            for (int64_t k = 0; k < count; k++) ((uint16_t *)out)[k] = to_half(in[k]);
        else
            for (int64_t k = 0; k < count; k += GROUP)
                (node->type == GGML_TYPE_Q8_0 ? store_q8_0 : store_q4_0)(
                    in + k, out + cached_bytes(node->type, k));
    }
}

/* In each run of twice `apart` numbers, x and the y that lies `apart` on become x + y and x - y. */
INLINE void butterflies(float *numbers, int64_t count, const int64_t apart) {
    for (float *run = numbers; run < numbers + count; run += 2 * apart)
        INDEPENDENT for (int64_t k = 0; k < apart; k++) {
            const float x = run[k], y = run[k + apart];
            run[k] = x + y, run[k + apart] = x - y;
        }
}

/* The Hadamard rotation, which spreads a head's outliers over its blocks. llama.cpp has it as a
 * product, whose matrix need not be read. */
void mix_rows(const tensor *node, settings *given, int thread, int threads) {
    (void)given;
    const int64_t count = node->ne[0];
    const float scale = 1 / __builtin_sqrtf(count);
    FOR_OWN_ROWS (node) {
        const float *in = ROW(node->src[1]);
        float *out = ROW(node);
#ifdef LANES
        for (int64_t k = 0; k < count; k += LANES)
            *(floats *)(out + k) = butterflies_within(*(const floats *)(in + k) * scale);
        for (int64_t apart = LANES; apart < count; apart *= 2) butterflies(out, count, apart);
#else
        for (int64_t k = 0; k < count; k++) out[k] = in[k] * scale;
        for (int64_t apart = 1; apart < count; apart *= 2) butterflies(out, count, apart);
#endif
    }
}
