/* The operations of a model's graph. graph.c decides which node gets which. */
#pragma once

#include "weights.h"

typedef struct ggml_tensor tensor;

/* What `take_over` needs and finds, for one llama.cpp context. portable.py has the same layout. */
typedef struct {
    const struct ggml_type_traits *(*traits)(enum ggml_type); /* ggml_get_type_traits */
    int32_t refused;                                          /* a node that is not covered */
    int32_t op, variant; /* of that node: its ggml_op, and its ggml_unary_op or ggml_glu_op */
    float yarn_size, attention_scale, temperature; /* see constants.py */
} session;

typedef struct {
    float base, scale, yarn, size, fast, slow;
    int32_t trained; /* the context before YaRN */
    uint16_t width, start;
    uint8_t mode, truncates, sections[4];
} rotation;

/* What a node keeps of its own parameters, in the room that a custom operation leaves. */
typedef union {
    struct {
        int32_t function, swapped;
        float a, b;
    };
    struct {
        ggml_to_float_t decoder;
        int32_t next_task; /* threads take tasks from it, so that a slow core takes fewer */
    };
    rotation rope;
} settings;

/* Each thread calls it with its own number. */
typedef void operation(const tensor *node, settings *given, int thread, int threads);
operation multiply, multiply_by_experts, get_rows;                   /* product.c */
operation attend;                                                    /* attention.c */
operation rotate;                                                    /* rotation.c */
operation combine, apply, apply_gate, rescale, warm, convolve;       /* elements.c */
operation store_rows, mix_rows;                                      /* cache.c */
operation normalize, soft_max, sum_rows, sort_rows;                  /* rows.c */
operation delta_rule, scan;                                          /* recurrence.c */

/* graph.c */
bool take_over(tensor *node, bool asking, void *opened);
bool is_tiled(const tensor *weights);

/* product.c */
matrix matrix_of(const tensor *weights, int64_t i2, int64_t i3, ggml_to_float_t decoder);

/* rotation.c */
double logarithm(double x);

/* sampling.c */
bool log_probabilities(const float *logits, int64_t count, float *out);
void exponentiate(float *numbers, int64_t count);
void add_noise(double *scores, const int64_t *ids, int64_t count, uint64_t key, double temperature);

INLINE void *at(const tensor *t, int64_t i1, int64_t i2, int64_t i3) {
    return (char *)t->data + i1 * t->nb[1] + i2 * t->nb[2] + i3 * t->nb[3];
}

INLINE int64_t rows_of(const tensor *t) { return t->ne[1] * t->ne[2] * t->ne[3]; }

/* Runs the next statement on this thread's share of the rows of `t`, with each row's indexes. */
#define FOR_OWN_ROWS(t)                                                                            \
    for (int64_t row = rows_of(t) * thread / threads, end = rows_of(t) * (thread + 1) / threads,   \
                 i1 = row % (t)->ne[1], i2 = row / (t)->ne[1] % (t)->ne[2],                        \
                 i3 = row / (t)->ne[1] / (t)->ne[2];                                               \
         row < end; row++, ++i1 == (t)->ne[1] && (i1 = 0, ++i2 == (t)->ne[2]) ? i2 = 0, i3++ : 0)
#define ROW(t) at(t, i1, i2, i3)
