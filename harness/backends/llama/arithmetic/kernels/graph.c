/* Takes over the nodes of llama.cpp's graph, each as a custom operation, or refuses the graph.
 *
 * llama.cpp keeps only the nodes that move numbers without changing them.
 */

#include <stddef.h>

#include "cache.h"
#include "operations.h"

/* It starts as ggml's ggml_custom_op_params does, which no installed header declares. */
typedef struct {
    ggml_custom_op_t entry;
    int threads;
    operation *run; /* where ggml keeps its user data */
    settings given;
} custom;
_Static_assert(sizeof(custom) <= GGML_MAX_OP_PARAMS, "a node has no room for its settings");

static char tiled_mark;

bool is_tiled(const tensor *weights) { return weights->extra == &tiled_mark; }

static void enter(tensor *node, int thread, int threads, void *unused) {
    (void)unused;
    custom *own = (custom *)node->op_params;
    if (!own->run || !node->ne[0] || !rows_of(node)) return;
    const uint64_t mode = swap_mode(STANDARD_MODE);
    own->run(node, &own->given, thread, threads);
    swap_mode(mode);
}

static float number(const tensor *node, int index) { return float_of(node->op_params[index]); }

static bool holds(const tensor *t, enum ggml_type type, size_t size) {
    return t->type == type && (t->nb[0] == size || t->ne[0] == 1);
}

static bool has_floats(const tensor *t) { return holds(t, GGML_TYPE_F32, 4); }

static bool is_plain(enum ggml_type type) {
    return type == GGML_TYPE_F32 || type == GGML_TYPE_F16 || type == GGML_TYPE_BF16;
}

/* Whether the rows of the first source can be read, and by which decoder. */
static bool reads_weights(const tensor *node, const session *s, settings *given) {
    const tensor *weights = node->src[0];
    if (!has_floats(node)) return false;
    if (is_plain(weights->type))
        return holds(weights, weights->type, weights->type == GGML_TYPE_F32 ? 4 : 2);
    if (weights->op != GGML_OP_NONE) return false; /* a view would not know of the tiles */
    if (format_of(weights->type).bytes) return true;
    given->decoder = s->traits ? s->traits(weights->type)->to_float : NULL;
    return given->decoder;
}

static void tile_once(tensor *weights) {
#ifdef LANES
    if (!format_of(weights->type).bytes || is_tiled(weights)) return;
    for (int64_t slice = 0; slice < weights->ne[2] * weights->ne[3]; slice++) {
        const matrix m = matrix_of(weights, slice % weights->ne[2], slice / weights->ne[2], NULL);
        arrange_in_tiles(&m);
    }
    weights->extra = &tiled_mark;
#else
    (void)weights;
#endif
}

/* Puts our own in the place of a constant that llama.cpp found with libm, if it is that one. */
static bool replaces(float *theirs, float ours, float within) {
    if (!(*theirs > ours * (1 - within) && *theirs < ours * (1 + within))) return false;
    *theirs = ours;
    return true;
}

static bool reads_rotation(const tensor *node, const session *s, rotation *r) {
    const int32_t *p = node->op_params;
    *r = (rotation){.width = p[1],
                    .mode = p[2],
                    .truncates = !p[3],
                    .trained = p[4],
                    .base = number(node, 5),
                    .scale = number(node, 6),
                    .yarn = number(node, 7),
                    .size = number(node, 8),
                    .fast = number(node, 9),
                    .slow = number(node, 10),
                    .sections = {p[11], p[12], p[13], p[14]},
                    .start = p[15]};
    if (r->yarn && !replaces(&r->size, 1, 0x1p-20f) && !replaces(&r->size, s->yarn_size, 0x1p-16f))
        return false;
    const bool fits = r->width == p[1] && p[1] > 0 && (p[11] | p[12] | p[13] | p[14]) >> 8 == 0;
    return fits && r->base > 1 && p[2] != GGML_ROPE_TYPE_VISION;
}

static bool is_cache(const tensor *t) {
    const size_t block = format_of(t->type).bytes;
    return is_cache_type(t->type) && holds(t, t->type, block ? block : 2);
}

static bool is_usual_attention(const tensor *node) {
    const tensor *q = node->src[0], *k = node->src[1], *v = node->src[2], *mask = node->src[3];
    const bool alibi = number(node, 1);
    /* Only a mask that llama.cpp fills in itself is sure to hold nothing but 0 and minus infinity.
     */
    return !alibi && has_floats(q) && is_cache(k) && is_cache(v) && k->type == v->type &&
           k->ne[3] == 1 && v->ne[3] == 1 && k->ne[2] == v->ne[2] && mask &&
           mask->op == GGML_OP_NONE && mask->type == GGML_TYPE_F16 && mask->ne[2] == 1 &&
           mask->ne[3] == q->ne[3];
}

/* One gate for each head, and no snapshots of earlier states. */
static bool is_usual_recurrence(const tensor *node) {
    const int64_t sequences = node->src[2]->ne[3];
    return node->op_params[0] == 1 && node->src[3]->ne[0] == 1 &&
           node->src[0]->ne[3] == sequences && node->src[1]->ne[3] == sequences;
}

static bool only_moves(const tensor *node) {
    switch (node->op) {
    case GGML_OP_NONE:
    case GGML_OP_VIEW:
    case GGML_OP_RESHAPE:
    case GGML_OP_PERMUTE:
    case GGML_OP_TRANSPOSE:
        return true;
    case GGML_OP_FILL:
        return node->type == GGML_TYPE_F32;
    case GGML_OP_GET_ROWS:
        return node->type == GGML_TYPE_I32;
    case GGML_OP_DUP:
    case GGML_OP_CPY:
    case GGML_OP_CONT:
    case GGML_OP_CONCAT:
    case GGML_OP_REPEAT:
    case GGML_OP_PAD:
    case GGML_OP_SET_ROWS:
        return node->type == node->src[0]->type && !format_of(node->type).bytes;
    default:
        return false;
    }
}

/* NULL if the definition does not cover the node. */
static operation *choose(const tensor *node, const session *s, settings *given) {
    const tensor *first = node->src[0], *second = node->src[1];
    const int32_t variant = node->op_params[0];
    switch (node->op) {
    case GGML_OP_MUL_MAT:
    case GGML_OP_MUL_MAT_ID:
        if (node->op_params[1] == GGML_HINT_SRC0_IS_HADAMARD && node->op == GGML_OP_MUL_MAT)
            return has_floats(second) && node->ne[0] % GROUP == 0 ? mix_rows : NULL;
        if (!reads_weights(node, s, given) || !has_floats(second)) return NULL;
        tile_once(node->src[0]);
        return node->op == GGML_OP_MUL_MAT ? multiply : multiply_by_experts;
    case GGML_OP_GET_ROWS:
        return reads_weights(node, s, given) ? get_rows : NULL;
    case GGML_OP_FLASH_ATTN_EXT:
        *given = (settings){.a = number(node, 0), .b = number(node, 2)};
        if (s->attention_scale && !replaces(&given->a, s->attention_scale, 0x1p-16f)) return NULL;
        return is_usual_attention(node) ? attend : NULL;
    default:
        break;
    }
    if (!first || !has_floats(first)) return NULL;
    *given = (settings){.function = node->op, .a = number(node, 0), .b = number(node, 1)};
    switch (node->op) {
    case GGML_OP_SET_ROWS:
        return is_cache(node) && holds(second, GGML_TYPE_I64, 8) ? store_rows : NULL;
    case GGML_OP_ARGSORT:
        given->function = variant;
        return sort_rows;
    default:
        if (!has_floats(node)) return NULL;
    }
    switch (node->op) {
    case GGML_OP_ADD:
    case GGML_OP_ADD_ID:
    case GGML_OP_SUB:
    case GGML_OP_MUL:
    case GGML_OP_DIV:
        if (!strstr(second->name, "inp_attn_scale")) return has_floats(second) ? combine : NULL;
        given->a = s->temperature;
        return node->op == GGML_OP_MUL && s->temperature ? warm : NULL;
    case GGML_OP_SCALE:
    case GGML_OP_CLAMP:
    case GGML_OP_SQR:
    case GGML_OP_SQRT:
        return rescale;
    case GGML_OP_NORM:
    case GGML_OP_RMS_NORM:
        return normalize;
    case GGML_OP_SUM_ROWS:
    case GGML_OP_MEAN:
        return sum_rows;
    case GGML_OP_SOFT_MAX:
        return second || node->src[2] ? NULL : soft_max;
    case GGML_OP_SSM_CONV:
        return has_floats(second) ? convolve : NULL;
    case GGML_OP_GATED_DELTA_NET:
        return is_usual_recurrence(node) ? delta_rule : NULL;
    case GGML_OP_SSM_SCAN:
        return variant == 1 && has_floats(node->src[3]) ? scan : NULL; /* with no snapshots */
    case GGML_OP_ROPE:
        return reads_rotation(node, s, &given->rope) ? rotate : NULL;
    case GGML_OP_UNARY:
        given->function = variant;
        return variant == GGML_UNARY_OP_SILU || variant == GGML_UNARY_OP_GELU ||
                       variant == GGML_UNARY_OP_SIGMOID || variant == GGML_UNARY_OP_TANH ||
                       variant == GGML_UNARY_OP_SOFTPLUS || variant == GGML_UNARY_OP_RELU
                   ? apply
                   : NULL;
    case GGML_OP_GLU:
        *given = (settings){.function = variant,
                            .swapped = node->op_params[1],
                            .a = number(node, 2),
                            .b = number(node, 3)};
        return variant == GGML_GLU_OP_SWIGLU || variant == GGML_GLU_OP_GEGLU ||
                       variant == GGML_GLU_OP_SWIGLU_OAI
                   ? apply_gate
                   : NULL;
    default:
        return NULL;
    }
}

/* llama.cpp's cb_eval, which is asked about every node before each evaluation. If it answers yes,
 * it is called again after that node, and a no then ends the evaluation. */
bool take_over(tensor *node, bool asking, void *opened) {
    session *s = opened;
    custom *own = (custom *)node->op_params;
    if (!asking) return false;
    if (node->op == GGML_OP_CUSTOM && own->entry == enter) { /* llama.cpp uses a graph again */
        if (own->run == multiply || own->run == multiply_by_experts) own->given.next_task = 0;
        return !own->run;
    }
    if (!(node->flags & GGML_TENSOR_FLAG_COMPUTE) || only_moves(node)) return false;
    custom made;
    memset(&made, 0, sizeof made);
    made.entry = enter;
    made.threads = GGML_N_TASKS_MAX;
    made.run = choose(node, s, &made.given);
    if (!made.run && !s->refused) {
        s->refused = true;
        s->op = node->op, s->variant = node->op_params[0];
    }
    memcpy(node->op_params, &made, sizeof made);
    node->op = GGML_OP_CUSTOM;
    return !made.run;
}

/* The cb_eval of llama.cpp's own arithmetic, whose attention is either slow (row by row) or
 * dependent on a case's neighbours (tiled). It takes over nothing else. */
bool take_over_attention(tensor *node, bool asking, void *unused) {
    (void)unused;
    if (!asking || node->op != GGML_OP_FLASH_ATTN_EXT || !is_usual_attention(node)) return !asking;
    return take_over(node, true, &(session){0});
}
