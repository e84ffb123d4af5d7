/* Attention on a CPU, with a result that no batch shape, neighbour or thread count can change.
 *
 * Each lane of a vector holds one query, and no operation crosses lanes. A query's sums run over
 * its cells in cell order, and a cell that it may not see adds an exact zero. So queries of
 * different cases can share a vector, and the prefix that they have in common is loaded once.
 */

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/weights.h"

#ifndef LANES
#define LANES 4
#endif
#ifdef __F16C__
#include <immintrin.h>
#endif

#define SUMS 8        /* kept in registers at once, which hides the latency of each */
#define CELLS 16      /* widened to 32 bits at once */
#define WIDEST 256    /* values in a head */
#define HIDDEN 0xfc00 /* minus infinity in 16 bits: how the mask hides a cell from a row */
#define UNROLLED _Pragma("GCC unroll 8")
#define AT(tensor, i1, i2, i3)                                                                     \
    ((char *)(tensor)->data + (i1) * (tensor)->nb[1] + (i2) * (tensor)->nb[2] +                    \
     (i3) * (tensor)->nb[3])

typedef float floats __attribute__((vector_size(4 * LANES)));
typedef int32_t ints __attribute__((vector_size(4 * LANES)));
typedef uint32_t bits __attribute__((vector_size(4 * LANES)));
typedef struct ggml_tensor tensor;

/* It starts as ggml's ggml_custom_op_params does, which no installed header declares. */
typedef struct {
    ggml_custom_op_t compute;
    int tasks;
    void *unused;
    float scale;
} parameters;

/* Up to LANES queries that use the same head of the cache, and the cells that any of them sees. */
typedef struct {
    int64_t first, size; /* queries count by slice of the batch, then row, then head of the group */
    int64_t count;       /* of cells, made up to a multiple of CELLS with cells that no lane sees */
    int32_t *cells;
    uint16_t *seen; /* for each of them, a bit for each lane */
    floats *scores;
} block;

static inline floats either(ints condition, floats yes, floats no) {
    return (floats)((condition & (ints)yes) | (~condition & (ints)no));
}

/* e^x for x <= 0, as 2^twos * e^rest. Below e^-60 it is 0, which avoids slow subnormal numbers. */
static inline floats exponentials(floats x) {
    const float rounder = 0x1.8p23f; /* adding it leaves the nearest integer in the lowest bits */
    const float log2_e = 0x1.715476p0f, ln2_high = 0x1.62e4p-1f, ln2_low = 0x1.7f7d1cp-20f;
    const floats shifted = x * log2_e + rounder, twos = shifted - rounder;
    const floats rest = x - twos * ln2_high - twos * ln2_low;
    floats series = rest * (1.0f / 5040) + 1.0f / 720;
    series = (((series * rest + 1.0f / 120) * rest + 1.0f / 24) * rest + 1.0f / 6) * rest + 0.5f;
    series = (series * rest + 1.0f) * rest + 1.0f;
    const floats power = (floats)(((bits)shifted + 127) << 23);
    return either(x < -60.0f, (floats){0}, series * power);
}

/* Widens one head of CELLS cells, and starts to fetch the next ones. */
static inline void widen(const tensor *cache, int64_t head, const int32_t *cells, float *out) {
    const int64_t width = cache->ne[0];
    const char *const base = AT(cache, 0, head, 0);
    const size_t stride = cache->nb[1];
    for (int c = 0; c < CELLS; c++, out += width) {
        const uint16_t *in = (const uint16_t *)(base + cells[c] * stride);
        for (int64_t d = 0; d < width; d += 32)
            __builtin_prefetch(base + cells[c + CELLS] * stride + 2 * d, 0, 3);
        int64_t d = 0;
#ifdef __AVX512F__
        for (; d + 16 <= width; d += 16)
            _mm512_storeu_ps(out + d, _mm512_cvtph_ps(_mm256_loadu_si256((const void *)(in + d))));
#endif
        for (; d < width; d += 8) {
#ifdef __F16C__
            _mm256_storeu_ps(out + d, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(in + d))));
#else
            for (int i = 0; i < 8; i++) out[d + i] = from_half(in[d + i]);
#endif
        }
    }
}

static void find_cells(const tensor *node, block *b) {
    const tensor *q = node->src[0], *k = node->src[1], *mask = node->src[3], *lists = node->src[5];
    const int64_t group = q->ne[2] / k->ne[2], columns = mask->ne[0], cells = k->ne[1];
    uint16_t *restrict seen = memset(b->seen, 0, cells * sizeof *seen);
    for (int64_t lane = 0; lane < b->size;) {
        const int64_t row = (b->first + lane) / group, slice = row / q->ne[1];
        uint16_t lanes = 0;
        for (; lane < b->size && (b->first + lane) / group == row; lane++) lanes |= 1 << lane;
        const uint16_t *hides = (const uint16_t *)AT(mask, row % q->ne[1], 0, slice);
        if (lists) { /* each slice has its own list of the cells that the columns stand for */
            const int32_t *list = (const int32_t *)AT(lists, slice, 0, 0);
            for (int64_t i = 0; i < columns; i++)
                if (hides[i] != HIDDEN) seen[list[i]] |= lanes;
        } else {
            for (int64_t i = 0; i < columns; i++) seen[i] |= hides[i] != HIDDEN ? lanes : 0;
        }
    }
    int64_t count = 0;
    for (int64_t i = 0; i < cells; i++)
        if (seen[i]) {
            b->cells[count] = i;
            seen[count++] = seen[i];
        }
    b->count = (count + CELLS - 1) / CELLS * CELLS;
    for (int64_t i = count; i < b->count + CELLS; i++) { /* widen() looks ahead */
        b->cells[i] = count ? b->cells[0] : 0;
        seen[i] = 0;
    }
}

/* Fills in b->scores, and returns the highest of each lane. */
static floats score(const tensor *k, int64_t head, const floats *query, const block *b) {
    const int64_t width = k->ne[0];
    const floats lowest = (floats){0} - INFINITY;
    float keys[CELLS * WIDEST] __attribute__((aligned(64)));
    floats highest = lowest;
    ints bit;
    for (int lane = 0; lane < LANES; lane++) bit[lane] = 1 << lane;
    for (int64_t at = 0; at < b->count; at += SUMS) {
        if (at % CELLS == 0) widen(k, head, b->cells + at, keys);
        const float *key = keys + at % CELLS * width;
        floats sums[SUMS] = {0};
        for (int64_t d = 0; d < width; d++) {
            UNROLLED for (int c = 0; c < SUMS; c++) sums[c] += query[d] * key[c * width + d];
        }
        UNROLLED for (int c = 0; c < SUMS; c++) {
            const floats value = either((bit & b->seen[at + c]) != 0, sums[c], lowest);
            highest = either(value > highest, value, highest);
            b->scores[at + c] = value;
        }
    }
    return highest;
}

/* Sets `mean` to the mean of the values, weighted by the softmax of the scores. */
static void average(const tensor *v, int64_t head, floats highest, const block *b, floats *mean) {
    const int64_t width = v->ne[0];
    float values[CELLS * WIDEST] __attribute__((aligned(64)));
    floats total = {0}, weights[CELLS];
    memset(mean, 0, width * sizeof *mean);
    for (int64_t at = 0; at < b->count; at += CELLS) {
        widen(v, head, b->cells + at, values);
        for (int c = 0; c < CELLS; c++)
            total += weights[c] = exponentials(b->scores[at + c] - highest);
        for (int64_t d = 0; d < width; d += SUMS) {
            floats sums[SUMS];
            UNROLLED for (int i = 0; i < SUMS; i++) sums[i] = mean[d + i];
            for (int c = 0; c < CELLS; c++) {
                const float *value = values + c * width + d;
                UNROLLED for (int i = 0; i < SUMS; i++) sums[i] += weights[c] * value[i];
            }
            UNROLLED for (int i = 0; i < SUMS; i++) mean[d + i] = sums[i];
        }
    }
    for (int64_t d = 0; d < width; d++) mean[d] /= total;
}

static void attend(const tensor *node, int64_t head, float scale, const block *b) {
    const tensor *q = node->src[0], *k = node->src[1], *v = node->src[2];
    const int64_t group = q->ne[2] / k->ne[2];
    floats query[WIDEST], mean[WIDEST];
    float *out[LANES];
    memset(query, 0, q->ne[0] * sizeof *query);
    for (int lane = 0; lane < b->size; lane++) {
        const int64_t row = (b->first + lane) / group;
        const int64_t own = head * group + (b->first + lane) % group;
        const float *in = (const float *)AT(q, row % q->ne[1], own, row / q->ne[1]);
        for (int64_t d = 0; d < q->ne[0]; d++) query[d][lane] = in[d] * scale;
        out[lane] = (float *)AT(node, own, row % q->ne[1], row / q->ne[1]);
    }
    average(v, head, score(k, head, query, b), b, mean);
    for (int lane = 0; lane < b->size; lane++)
        for (int64_t d = 0; d < v->ne[0]; d++) out[lane][d] = mean[d][lane];
}

static void compute(tensor *node, int thread, int threads, void *unused) {
    (void)unused;
    const tensor *q = node->src[0], *k = node->src[1];
    const int64_t heads = k->ne[2], queries = q->ne[1] * q->ne[3] * (q->ne[2] / heads);
    const int64_t room = k->ne[1] + 2 * CELLS;
    parameters given;
    memcpy(&given, node->op_params, sizeof given);
    block b = {.first = -1,
               .cells = malloc(room * sizeof *b.cells),
               .seen = malloc(room * sizeof *b.seen)};
    b.scores = borrow(room * sizeof(floats));
    if (!b.cells || !b.seen) abort(); /* as ggml does: an operation cannot fail */
    for (int64_t task = thread; task / heads * LANES < queries; task += threads) {
        if (b.first != task / heads * LANES) {
            b.first = task / heads * LANES;
            b.size = queries - b.first < LANES ? queries - b.first : LANES;
            find_cells(node, &b);
        }
        attend(node, task % heads, given.scale, &b);
    }
    free(b.cells);
    free(b.seen);
    give_back(b.scores);
}

static bool suits(const tensor *cache) {
    return cache->type == GGML_TYPE_F16 && cache->ne[0] % 8 == 0 && cache->ne[0] <= WIDEST &&
           cache->ne[3] == 1;
}

/* llama.cpp's cb_eval, which sees every node before the graph is computed. It takes over the plain
 * attention nodes. It leaves those with ALiBi, a soft cap, sinks or a computed mask. */
bool take_over(tensor *node, bool asking, void *unused) {
    (void)unused;
    if (!asking || node->op != GGML_OP_FLASH_ATTN_EXT) return !asking;
    const tensor *q = node->src[0], *k = node->src[1], *v = node->src[2], *mask = node->src[3];
    struct {
        float scale, alibi, soft_cap;
    } asked;
    memcpy(&asked, node->op_params, sizeof asked);
    if (asked.alibi || asked.soft_cap || node->src[4]) return false;
    if (!mask || mask->op != GGML_OP_NONE || mask->type != GGML_TYPE_F16 || mask->ne[2] != 1)
        return false;
    if (q->type != GGML_TYPE_F32 || !suits(k) || !suits(v) || k->ne[2] != v->ne[2]) return false;
    if (mask->ne[3] != q->ne[3]) return false;
    const parameters given = {compute, GGML_N_TASKS_MAX, NULL, asked.scale};
    memcpy(node->op_params, &given, sizeof given);
    node->op = GGML_OP_CUSTOM;
    return false;
}
