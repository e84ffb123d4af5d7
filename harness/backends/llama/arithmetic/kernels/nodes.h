/* Nodes built by hand and computed at once, with no llama.cpp. */
#pragma once

#include "operations.h"

/* Contiguous, on `data`. */
static inline tensor shaped(enum ggml_type type, void *data, int64_t n0, int64_t n1, int64_t n2) {
    const format f = format_of(type);
    const size_t size = f.bytes                                           ? f.bytes
                        : type == GGML_TYPE_F16 || type == GGML_TYPE_BF16 ? 2
                        : type == GGML_TYPE_I64                           ? 8
                                                                          : 4;
    const size_t row = size * (f.bytes ? n0 / f.weights : n0);
    return (tensor){.type = type,
                    .ne = {n0, n1, n2, 1},
                    .nb = {size, row, row * n1, row * n1 * n2},
                    .flags = GGML_TENSOR_FLAG_COMPUTE,
                    .data = data};
}

/* With its second and third dimensions exchanged. */
static inline tensor by_head(tensor t) {
    const tensor old = t;
    t.ne[1] = old.ne[2], t.ne[2] = old.ne[1];
    t.nb[1] = old.nb[2], t.nb[2] = old.nb[1];
    return t;
}

typedef struct {
    enum ggml_op op;
    tensor *sources[7];
    union {
        int32_t whole;
        float real;
    } parameters[16];
    session model;
} recipe;

/* As two threads would, one after the other. */
static inline void compute(tensor node, recipe r) {
    node.op = r.op;
    memcpy(node.src, r.sources, sizeof r.sources);
    memcpy(node.op_params, r.parameters, sizeof r.parameters);
    if (take_over(&node, true, &r.model) || node.op != GGML_OP_CUSTOM) __builtin_trap();
    ggml_custom_op_t entry;
    memcpy(&entry, node.op_params, sizeof entry);
    for (int thread = 0; thread < 2; thread++) entry(&node, thread, 2, NULL);
}

#define COMPUTE(node, name, ...) compute(node, (recipe){.op = GGML_OP_##name, __VA_ARGS__})
#define REAL(x) {.real = (x)}
#define WHOLE(x) {.whole = (x)}
