/* Products and attention as in docs/reference/arithmetic.md. Other kernels give these bits. */

#include "attention.h"

static void round_group(const float *restrict in, int span, rounded *restrict out) {
    int32_t top = 0; /* compared as bits, so that a NaN wins and reaches the logits */
    for (int k = 0; k < GROUP; k++) {
        const int32_t size = bits_of(in[k]) & 0x7fffffff;
        top = size > top ? size : top;
    }
    const float peak = float_of(top), inverse = peak < SMALLEST_PEAK ? 0 : LARGEST / peak;
    out->scale = peak / LARGEST;
    int16_t integers[GROUP];
    for (int k = 0; k < GROUP; k++) integers[k] = bits_of(fused(in[k], inverse, ROUNDER));
    for (int k = 0; k < GROUP; k++) out->integers[PLACE(k)] = integers[k];
    for (int half = 0; half < GROUP / span; half++) {
        int32_t sum = 0;
        for (int k = 0; k < span; k++) sum += integers[half * span + k];
        out->totals[half] = sum * out->scale;
    }
}

void reference_rounding(const tokens *batch, int64_t width, enum ggml_type type) {
    const int span = format_of(type).span;
    for (int t = 0; t < batch->count; t++)
        for (int64_t g = 0; g < width / GROUP; g++)
            round_group(batch->in[t] + g * GROUP, span, &batch->groups[g * batch->count + t]);
}

static float add_group(float result, format f, const weight_group *w, const rounded *x) {
    int32_t sums[3] = {0};
    for (int half = 0; half < 2; half++)
        for (int k = 16 * half; k < 16 * half + 16; k++)
            sums[half] += w->integers[k] * x->integers[k];
    sums[2] = sums[0] + sums[1];
    for (int half = 0; half < GROUP / f.span; half++) {
        const int which = f.span == GROUP ? 2 : half;
        result = fused((float)sums[which], w->scales[half] * x->scale, result);
        if (f.offsets) result = fused(w->offsets[half], x->totals[half], result);
    }
    return result;
}

static void quantized_row(const matrix *m, int64_t row, const tokens *batch) {
    const format f = format_of(m->type);
    const rounded *x = batch->groups;
    float results[MOST_TOKENS] = {0};
    for (int64_t block = 0; block < m->width / f.weights; block++) {
        uint8_t bytes[LARGEST_BLOCK];
        copy_block(m, row, block, bytes);
        for (int group = 0; group < f.weights / GROUP; group++) {
            weight_group stored, w;
            decode_group(m->type, bytes, group, &stored);
            w = stored;
            for (int k = 0; k < GROUP; k++) w.integers[PLACE(k)] = stored.integers[k];
            for (int t = 0; t < batch->count; t++) results[t] = add_group(results[t], f, &w, x++);
        }
    }
    for (int t = 0; t < batch->count; t++) batch->out[t][row] = results[t];
}

void reference_product(const matrix *m, int64_t first, int64_t end, const tokens *batch) {
    float *weights = borrow(m->width * sizeof *weights);
    for (int64_t row = first; row < end; row++) {
        if (format_of(m->type).bytes) {
            quantized_row(m, row, batch);
            continue;
        }
        decode_row(m, row, weights);
        for (int t = 0; t < batch->count; t++)
            batch->out[t][row] = dot(weights, batch->in[t], m->width);
    }
    give_back(weights);
}

void reference_attention(const gathering *g) {
    for (int n = 0; n < g->count; n++) {
        const query q = g->queries[n];
        float *scores = g->work, highest = q.sink, total = 0;
        for (int64_t c = 0; c < g->length; c++) {
            if (!(g->seen[c] >> n & 1)) continue;
            const char *key = g->keys + g->cells[c] * g->key_stride;
            float score = 0;
            for (int64_t d = 0; d < g->key_width; d++)
                score = fused(q.in[d] * g->scale, cached(g->type, key, d), score);
            scores[c] = g->cap ? g->cap * hyperbolic_tangent(score) : score;
            highest = scores[c] > highest ? scores[c] : highest;
        }
        memset(q.out, 0, g->value_width * sizeof *q.out);
        for (int64_t c = 0; c < g->length; c++) {
            if (!(g->seen[c] >> n & 1)) continue;
            const char *value = g->values + g->cells[c] * g->value_stride;
            const float weight = exponential(scores[c] - highest);
            total += weight;
            for (int64_t d = 0; d < g->value_width; d++)
                q.out[d] = fused(weight, cached(g->type, value, d), q.out[d]);
        }
        total += exponential(q.sink - highest);
        for (int64_t d = 0; d < g->value_width; d++) q.out[d] /= total;
    }
}
