/* Rotary position embedding. Angles have 64 bits, as 32 would lose a digit for each of a
 * position's. */

#include "operations.h"

/* For constants.py. */
double logarithm(double x) { return logarithm64(x); }

static double clamped(double x, double low, double high) {
    return x < low ? low : x > high ? high : x;
}

/* The pair that turns `turns` times over the context that the model was trained on. */
static double pair_turning(const rotation *r, double turns) {
    return r->width * logarithm64(r->trained / (turns * TURN)) / (2 * logarithm64(r->base));
}

/* Sets each pair's angle for one position, and returns the factor of sine and cosine. */
static double find_rates(const rotation *r, const float *divisors, double *rates) {
    const int pairs = r->width / 2;
    const double step = -2 * logarithm64(r->base) / r->width;
    for (int i = 0; i < pairs; i++) rates[i] = exponential64(i * step);
    for (int i = 0; divisors && i < pairs; i++) rates[i] /= divisors[i];
    if (!r->yarn) {
        for (int i = 0; i < pairs; i++) rates[i] *= r->scale;
        return r->size;
    }
    double low = pair_turning(r, r->fast), high = pair_turning(r, r->slow);
    if (r->truncates) {
        low = nearest64(low) - (nearest64(low) > low);
        high = nearest64(high) + (nearest64(high) < high);
    }
    low = low > 0 ? low : 0;
    high = high < r->width - 1 ? high : r->width - 1;
    for (int i = 0; i < pairs; i++) {
        const double kept =
            (1 - clamped((i - low) / clamped(high - low, 0.001, 65536), 0, 1)) * r->yarn;
        rates[i] *= r->scale * (1 - kept) + kept;
    }
    return r->size * (1 - 0.1 * logarithm64(r->scale));
}

/* Which of a token's four positions turns this pair, in a model that also reads images. */
static int axis_of(const rotation *r, int pair) {
    const uint8_t *s = r->sections;
    const int place = pair % (s[0] + s[1] + s[2] + s[3]);
    if (r->mode == GGML_ROPE_TYPE_IMROPE) return place < 3 * s[place % 3] ? place % 3 : 3;
    return (place >= s[0]) + (place >= s[0] + s[1]) + (place >= s[0] + s[1] + s[2]);
}

/* Pair i is columns `step` * i and `apart` further on. `in` may be `out`. */
INLINE void turn(const float *in, float *out, int pairs, int step, int apart, const float *sines,
                 const float *cosines) {
    INDEPENDENT for (int i = 0; i < pairs; i++) {
        const float x = in[step * i], y = in[step * i + apart];
        out[step * i] = fused(x, cosines[i], -(y * sines[i]));
        out[step * i + apart] = fused(x, sines[i], y * cosines[i]);
    }
}

void rotate(const tensor *node, settings *given, int thread, int threads) {
    const rotation *r = &given->rope;
    const tensor *divisors = node->src[2];
    const int32_t *positions = node->src[1]->data;
    const int pairs = r->width / 2;
    double *rates = borrow(3 * pairs * sizeof *rates), *angles = rates + pairs;
    float *sines = (float *)(angles + pairs), *cosines = sines + pairs;
    const double size = find_rates(r, divisors ? divisors->data : NULL, rates);
    int64_t token = -1;
    FOR_OWN_ROWS (node) {
        if (token != i2) {
            token = i2;
            for (int i = 0; i < pairs; i++) angles[i] = positions[token] * rates[i];
            for (int i = 0; r->mode & GGML_ROPE_TYPE_MROPE && i < pairs; i++)
                angles[i] = positions[token + axis_of(r, i) * node->ne[2]] * rates[i];
            for (int i = 0; i < pairs; i++) {
                double sine, cosine;
                sine_and_cosine64(angles[i], &sine, &cosine);
                sines[i] = sine * size;
                cosines[i] = cosine * size;
            }
        }
        const float *in = ROW(node->src[0]);
        float *out = ROW(node);
        if (r->width < node->ne[0]) memmove(out, in, node->ne[0] * sizeof *out);
        if (r->mode == GGML_ROPE_TYPE_NORMAL)
            turn(in + r->start, out + r->start, pairs, 2, 1, sines, cosines);
        else turn(in + r->start, out + r->start, pairs, 1, pairs, sines, cosines);
    }
    give_back(rates);
}
