/* Layers with a recurrent state, one token after the other. A node holds each token's result, and
 * after them each sequence's last state. */

#include "operations.h"

/* The linear attention of Qwen3-Next and Qwen3.5. */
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

/* Mamba's. Its first version has a rate of decay for each column of the state, and its second one
 * for each head. */
void scan(const tensor *node, settings *given, int thread, int threads) {
    (void)given;
    const tensor *before = node->src[0], *x = node->src[1], *steps = node->src[2];
    const tensor *rates = node->src[3], *b = node->src[4], *c = node->src[5];
    const int32_t *slots = node->src[6]->data;
    const int64_t width = before->ne[0], height = x->ne[0], heads = x->ne[1], tokens = x->ne[2];
    const int64_t sequences = x->ne[3], tasks = heads * sequences;
    float *results = node->data, *states = results + height * tokens * tasks;
    float *restrict decays = borrow(width * sizeof *decays);
    for (int64_t task = tasks * thread / threads; task < tasks * (thread + 1) / threads; task++) {
        const int64_t head = task % heads, sequence = task / heads;
        const int64_t group = head / (heads / b->ne[1]);
        const float *rate = at(rates, head, 0, 0);
        float *state = states + task * height * width;
        memcpy(state, at(before, 0, head, slots[sequence]), height * width * sizeof *state);
        for (int64_t t = 0; t < tokens; t++) {
            const float step = softplus(((const float *)at(steps, t, sequence, 0))[head]);
            const float *in = at(x, head, t, sequence);
            const float *key = at(b, group, t, sequence), *query = at(c, group, t, sequence);
            float *out = results + ((sequence * tokens + t) * heads + head) * height;
            for (int64_t i = 0; i < rates->ne[0]; i++) decays[i] = exponential(step * rate[i]);
            for (int64_t i = rates->ne[0]; i < width; i++) decays[i] = decays[0];
            for (int64_t j = 0; j < height; j++) {
                float *restrict row = state + j * width;
                const float change = in[j] * step;
                for (int64_t i = 0; i < width; i++)
                    row[i] = fused(key[i], change, row[i] * decays[i]);
                out[j] = dot(row, query, width);
            }
        }
    }
    give_back(decays);
}
