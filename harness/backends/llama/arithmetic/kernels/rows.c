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
    const int64_t count = node->src[0]->ne[0];
    FOR_OWN_ROWS (node) {
        const float sum = sum_of(ROW(node->src[0]), count);
        *(float *)ROW(node) = given->function == GGML_OP_MEAN ? sum / count : sum;
    }
}

#define RUN 8 /* numbers that are sorted by insertion, before runs are merged */

/* Equal numbers keep their order. A row is a token's experts, of which there may be 512. */
static void sort_places(const float *x, float sign, int32_t *order, int32_t count, int32_t *spare) {
    if (count <= RUN) {
        for (int32_t k = 1; k < count; k++) {
            int32_t place = k, moved = order[k];
            for (; place && sign * x[moved] < sign * x[order[place - 1]]; place--)
                order[place] = order[place - 1];
            order[place] = moved;
        }
        return;
    }
    const int32_t half = count / 2;
    sort_places(x, sign, order, half, spare);
    sort_places(x, sign, order + half, count - half, spare);
    memcpy(spare, order, half * sizeof *spare);
    for (int32_t left = 0, right = half, k = 0; left < half; k++) {
        const bool later = right < count && sign * x[order[right]] < sign * x[spare[left]];
        order[k] = later ? order[right++] : spare[left++];
    }
}

void sort_rows(const tensor *node, settings *given, int thread, int threads) {
    const float sign = given->function == GGML_SORT_ORDER_DESC ? -1 : 1;
    int32_t *spare = borrow(node->ne[0] * sizeof *spare);
    FOR_OWN_ROWS (node) {
        int32_t *order = ROW(node);
        for (int32_t k = 0; k < node->ne[0]; k++) order[k] = k;
        sort_places(ROW(node->src[0]), sign, order, node->ne[0], spare);
    }
    give_back(spare);
}
