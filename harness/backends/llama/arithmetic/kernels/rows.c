/* Operations in which each result follows from a whole row. */

#include "operations.h"

void normalize(const tensor *node, settings *given, int thread, int threads) {
    const int64_t count = node->ne[0];
    FOR_OWN_ROWS (node) {
        const float *x = ROW(node->src[0]);
        float *out = ROW(node);
        if (given->function == GGML_OP_NORM) {
            const float mean = sum_of(x, count) / count;
            for (int64_t k = 0; k < count; k++) out[k] = x[k] - mean;
            x = out;
        }
        const float factor = 1 / __builtin_sqrtf(dot(x, x, count) / count + given->a);
        INDEPENDENT for (int64_t k = 0; k < count; k++) out[k] = x[k] * factor;
    }
}

void soft_max(const tensor *node, settings *given, int thread, int threads) {
    const int64_t count = node->ne[0];
    FOR_OWN_ROWS (node) {
        const float *x = ROW(node->src[0]);
        float *out = ROW(node), highest = -ENDLESS;
        for (int64_t k = 0; k < count; k++) {
            out[k] = x[k] * given->a;
            highest = out[k] > highest ? out[k] : highest;
        }
        for (int64_t k = 0; k < count; k++) out[k] = exponential(out[k] - highest);
        const float total = sum_of(out, count);
        for (int64_t k = 0; k < count; k++) out[k] /= total;
    }
}

void sum_rows(const tensor *node, settings *given, int thread, int threads) {
    (void)given;
    FOR_OWN_ROWS (node) *(float *)ROW(node) = sum_of(ROW(node->src[0]), node->src[0]->ne[0]);
}

/* By insertion, which keeps equal numbers in order. A row is a token's experts, so it is short. */
void sort_rows(const tensor *node, settings *given, int thread, int threads) {
    const float sign = given->function == GGML_SORT_ORDER_DESC ? -1 : 1;
    FOR_OWN_ROWS (node) {
        const float *x = ROW(node->src[0]);
        int32_t *order = ROW(node);
        for (int32_t k = 0; k < node->ne[0]; k++) {
            int32_t place = k;
            for (; place && sign * x[k] < sign * x[order[place - 1]]; place--)
                order[place] = order[place - 1];
            order[place] = k;
        }
    }
}
