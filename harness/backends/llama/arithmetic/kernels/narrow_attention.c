/* Attention on vectors, for queries too few to fill one: those of a lone answer. Scores have a cell
 * in each lane, and values a column.
 */

#include "attention.h"

#ifdef LANES
#include "lanes.h"

#define CHAINS 4 /* sums in progress at once */
#define STEP (CHAINS * LANES)

/* columns[d] gets column d of LANES cells' keys. */
static void turn_keys(const gathering *g, const int32_t *cells, floats (*columns)[CHAINS],
                      int chain) {
    const char *keys[LANES];
    UNROLLED for (int c = 0; c < LANES; c++) keys[c] = g->keys + cells[c] * g->key_stride;
    for (int64_t d = 0; d < g->key_width; d += LANES) {
        floats square[LANES];
        UNROLLED for (int c = 0; c < LANES; c++) square[c] = halves_at(keys[c] + 2 * d);
        if (d % 32 == 0)
            UNROLLED for (int c = 0; c < LANES; c++)
                __builtin_prefetch(g->keys + cells[c + LANES] * g->key_stride + 2 * d);
        transpose(square);
        UNROLLED for (int i = 0; i < LANES; i++) columns[d + i][chain] = square[i];
    }
}

static void find_scores(const gathering *g, int64_t length, float *scaled, float *scores) {
    const int64_t width = g->key_width;
    floats(*columns)[CHAINS] = (void *)(scaled + LANES * width);
    for (int n = 0; n < g->count; n++)
        for (int64_t d = 0; d < width; d++) scaled[n * width + d] = g->queries[n].in[d] * g->scale;
    for (int64_t first = 0; first < length; first += STEP) {
        for (int i = 0; i < CHAINS; i++) turn_keys(g, g->cells + first + i * LANES, columns, i);
        for (int n = 0; n < g->count; n++) {
            floats sums[CHAINS] = {0};
            for (int64_t d = 0; d < width; d++)
                UNROLLED for (int i = 0; i < CHAINS; i++)
                    sums[i] = fuse(spread(scaled[n * width + d]), columns[d][i], sums[i]);
            UNROLLED for (int i = 0; i < CHAINS; i++)
                ((floats *)(scores + n * length + first))[i] = sums[i];
        }
    }
}

/* Turns the scores of query n into weights, and returns that of its sink. */
static float weigh(const gathering *g, int n, int64_t length, float *scores) {
    if (g->cap)
        for (int64_t c = 0; c < length; c++) scores[c] = g->cap * hyperbolic_tangent(scores[c]);
    const uint64_t *seen = g->seen;
    INDEPENDENT for (int64_t c = 0; c < length; c++) scores[c] =
        (uint32_t)seen[c] >> n & 1 ? scores[c] : -ENDLESS;
    floats *each = (floats *)scores, tops = spread(g->queries[n].sink);
    for (int64_t i = 0; i < length / LANES; i++) tops = pick(each[i] > tops, each[i], tops);
    float highest = tops[0];
    for (int lane = 1; lane < LANES; lane++) highest = tops[lane] > highest ? tops[lane] : highest;
    for (int64_t i = 0; i < length / LANES; i++) each[i] = exponentials(each[i] - highest);
    return exponential(g->queries[n].sink - highest);
}

INLINE void average(const gathering *g, const float *weights, float sink, int64_t d,
                    const int count, float *out) {
    const char *values = g->values + 2 * d;
    floats sums[8];
    float total = 0;
    UNROLLED for (int i = 0; i < count; i++) sums[i] = (floats){0};
    for (int64_t c = 0; c < g->length; c++) {
        const char *now = values + g->cells[c] * g->value_stride;
        const char *later = values + g->cells[c + 16] * g->value_stride;
        total += weights[c];
        UNROLLED for (int i = 0; i < count; i++) {
            if (i * LANES % 32 == 0) __builtin_prefetch(later + 2 * i * LANES);
            sums[i] = fuse(spread(weights[c]), halves_at(now + 2 * i * LANES), sums[i]);
        }
    }
    UNROLLED for (int i = 0; i < count; i++) ((floats *)(out + d))[i] = sums[i] / (total + sink);
}

void narrow_attention(const gathering *g) {
    const int64_t length = (g->length + STEP - 1) / STEP * STEP;
    const int many = least(8, 64 / LANES); /* vectors; a head's width is mostly a multiple of 64 */
    find_scores(g, length, g->work + g->count * length, g->work);
    for (int n = 0; n < g->count; n++) {
        float *weights = g->work + n * length, *out = g->queries[n].out;
        const float sink = weigh(g, n, length, weights);
        int64_t d = 0;
        for (; d + many * LANES <= g->value_width; d += many * LANES)
            average(g, weights, sink, d, many, out);
        for (; d < g->value_width; d += LANES) average(g, weights, sink, d, 1, out);
    }
}
#endif
