/* Operations in which each result follows from one or a few numbers. */

#include "operations.h"

#define EACH(value)                                                                                \
    INDEPENDENT for (int64_t k = 0; k < count; k++) out[k] = (value);                              \
    break

INLINE float gelu(float x) { return gated(x, 0x1.988454p0f * x * fused(0.044715f * x, x, 1)); }

INLINE float limited(float x, float low, float high) { return x < low ? low : x > high ? high : x; }

/* `step` is 1, or 0 to repeat one number of `b`. */
INLINE void combine_run(int function, const float *a, const float *b, int step, int64_t count,
                        float *out) {
    switch (function) {
    case GGML_OP_SUB:
        EACH(a[k] - b[k * step]);
    case GGML_OP_MUL:
        EACH(a[k] * b[k * step]);
    case GGML_OP_DIV:
        EACH(a[k] / b[k * step]);
    default:
        EACH(a[k] + b[k * step]);
    }
}

/* The second source repeats to the shape of the first, or with ADD_ID a third picks its rows. */
void combine(const tensor *node, settings *given, int thread, int threads) {
    const tensor *second = node->src[1], *ids = node->src[2];
    const int64_t width = node->ne[0], run = second->ne[0];
    FOR_OWN_ROWS (node) {
        const float *a = ROW(node->src[0]);
        const float *b =
            ids ? at(second, ((const int32_t *)at(ids, i2, 0, 0))[i1], 0, 0)
                : at(second, i1 % second->ne[1], i2 % second->ne[2], i3 % second->ne[3]);
        float *out = ROW(node);
        if (run == 1) combine_run(given->function, a, b, 0, width, out);
        else
            for (int64_t k = 0; k < width; k += run)
                combine_run(given->function, a + k, b, 1, run, out + k);
    }
}

/* Each token's queries, times a temperature that rises in steps along the text. llama.cpp's own is
 * from libm, and only tells the step. */
void warm(const tensor *node, settings *given, int thread, int threads) {
    FOR_OWN_ROWS (node) {
        const double theirs = *(const float *)at(node->src[1], 0, i2, 0);
        const double step = nearest64(exponential64((theirs - 1) / given->a));
        const float temperature = logarithm64(step) * given->a + 1;
        combine_run(GGML_OP_MUL, ROW(node->src[0]), &temperature, 0, node->ne[0], ROW(node));
    }
}

void apply(const tensor *node, settings *given, int thread, int threads) {
    const int64_t count = node->ne[0];
    FOR_OWN_ROWS (node) {
        const float *x = ROW(node->src[0]);
        float *out = ROW(node);
        switch (given->function) {
        case GGML_UNARY_OP_SILU:
            EACH(gated(x[k], x[k]));
        case GGML_UNARY_OP_GELU:
            EACH(gelu(x[k]));
        case GGML_UNARY_OP_SIGMOID:
            EACH(gated(1, x[k]));
        case GGML_UNARY_OP_TANH:
            EACH(hyperbolic_tangent(x[k]));
        case GGML_UNARY_OP_SOFTPLUS:
            EACH(softplus(x[k]));
        case GGML_UNARY_OP_RELU:
            EACH(x[k] < 0 ? 0 : x[k]);
        }
    }
}

/* With one source, each row holds both the gates and what they let through. */
void apply_gate(const tensor *node, settings *given, int thread, int threads) {
    const int64_t count = node->ne[0];
    const float slope = given->a, limit = given->b;
    FOR_OWN_ROWS (node) {
        const float *first = ROW(node->src[0]), *x = first, *y = first;
        float *out = ROW(node);
        if (node->src[1]) y = ROW(node->src[1]);
        else if (given->swapped) x += count;
        else y += count;
        switch (given->function) {
        case GGML_GLU_OP_SWIGLU:
            EACH(gated(x[k], x[k]) * y[k]);
        case GGML_GLU_OP_GEGLU:
            EACH(gelu(x[k]) * y[k]);
        case GGML_GLU_OP_SWIGLU_OAI:
            EACH(gated(limited(x[k], -ENDLESS, limit), slope * limited(x[k], -ENDLESS, limit)) *
                 (limited(y[k], -limit, limit) + 1));
        }
    }
}

void rescale(const tensor *node, settings *given, int thread, int threads) {
    const int64_t count = node->ne[0];
    const float a = given->a, b = given->b;
    FOR_OWN_ROWS (node) {
        const float *x = ROW(node->src[0]);
        float *out = ROW(node);
        switch (given->function) {
        case GGML_OP_SCALE:
            EACH(fused(x[k], a, b));
        case GGML_OP_CLAMP:
            EACH(limited(x[k], a, b));
        case GGML_OP_SQR:
            EACH(x[k] * x[k]);
        case GGML_OP_SQRT:
            EACH(__builtin_sqrtf(x[k]));
        }
    }
}

/* Each channel's last few inputs, weighted. A row of the source is a channel, and of the node a
 * token. */
void convolve(const tensor *node, settings *given, int thread, int threads) {
    (void)given;
    const tensor *taps = node->src[1];
    FOR_OWN_ROWS (node) {
        float *out = ROW(node);
        for (int64_t channel = 0; channel < node->ne[0]; channel++) {
            const float *in = at(node->src[0], channel, i2, 0), *weights = at(taps, channel, 0, 0);
            float sum = 0;
            for (int64_t k = 0; k < taps->ne[0]; k++) sum = fused(in[i1 + k], weights[k], sum);
            out[channel] = sum;
        }
    }
}
