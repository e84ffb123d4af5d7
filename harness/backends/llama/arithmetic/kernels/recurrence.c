/* The gated delta rule of Qwen3.5's linear attention, one token after the other. */

#include "operations.h"

/* The node holds each token's result, and after them each sequence's last state. */
void delta_rule(const tensor *node, settings *given, int thread, int threads) {
    (void)given;
    const tensor *q = node->src[0], *k = node->src[1], *v = node->src[2];
    const tensor *gate = node->src[3], *beta = node->src[4], *before = node->src[5];
    const int64_t width = v->ne[0], heads = v->ne[1], tokens = v->ne[2], sequences = v->ne[3];
    const float scale = 1 / __builtin_sqrtf(width);
    float *results = node->data, *states = results + width * heads * tokens * sequences;
    for (int64_t task = thread; task < heads * sequences; task += threads) {
        const int64_t head = task % heads, sequence = task / heads;
        float *state = states + task * width * width;
        memcpy(state, at(before, 0, head, sequence), width * width * sizeof *state);
        for (int64_t t = 0; t < tokens; t++) {
            const float *query = at(q, head % q->ne[1], t, sequence);
            const float *key = at(k, head % k->ne[1], t, sequence);
            const float *value = at(v, head, t, sequence);
            const float decay = exponential(*(const float *)at(gate, head, t, sequence));
            const float rate = *(const float *)at(beta, head, t, sequence);
            float *out = results + ((sequence * tokens + t) * heads + head) * width;
            for (int64_t j = 0; j < width; j++) {
                float *restrict row = state + j * width;
                for (int64_t i = 0; i < width; i++) row[i] *= decay;
                const float change = (value[j] - dot(row, key, width)) * rate;
                for (int64_t i = 0; i < width; i++) row[i] = fused(key[i], change, row[i]);
                out[j] = dot(row, query, width) * scale;
            }
        }
    }
}
